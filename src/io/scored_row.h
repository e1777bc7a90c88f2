// A row that already has its response, as `score` reads and writes it.
#pragma once

#include <string>

#include "core/json.h"
#include "core/reward.h"
#include "rollmark/config.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// From the response column, the last of `messages`, or `steps`.
std::optional<std::string> response_in(const Json& row, const DataOptions& options);

/// A group of one, whose finish reason is `error` where the row has no response to score.
/// Throws if two columns could serve and differ.
Group response_row(const std::shared_ptr<const Json>& row, const DataOptions& options,
                   const RewardTraits& needs);

/// Whether the row has a place for a response, even an empty one.
bool has_response_column(const Json& row, const DataOptions& options);

/// Adds `reward` and `scores`. Our own earlier scores are replaced name by name. Other columns of
/// those names get the prefix `input_`.
void add_scores(Json& row, const Trajectory& trajectory);

/// The steps of the solution that a row brings. Empty if it brings none.
std::vector<std::string> solution_in(const Json& row, const DataOptions& options,
                                     std::string_view separator);

}  // namespace rollmark
