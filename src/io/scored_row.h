// A row that already has its response, as `score` reads and writes it.
#pragma once

#include <string>

#include "core/json.h"
#include "rollmark/config.h"
#include "rollmark/trajectory.h"

namespace rollmark {

struct ResponseRow {
  Problem problem;
  /// Its finish reason is `error` where the row has no response to score.
  Trajectory trajectory;
};

/// Throws if two columns could serve and differ.
ResponseRow response_row(const Json& row, const DataOptions& options);

/// Whether the row has a place for a response, even an empty one.
bool has_response_column(const Json& row, const DataOptions& options);

/// Adds `reward` and `scores`. Our own earlier scores are replaced name by name. Other columns of
/// those names get the prefix `input_`.
void add_scores(Json& row, const Trajectory& trajectory);

}  // namespace rollmark
