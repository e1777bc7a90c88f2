// A row that already has its response, as `score` reads and writes it.
#pragma once

#include <string>

#include "base/json.h"
#include "rollmark/config.h"
#include "rollmark/trajectory.h"
#include "rollout/reward.h"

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

/// What a row says of the solution that it brings. Null if it has no column for one. Of a
/// rollout that called tools, a run that `has_tools` takes all turns, and any other the last.
Json solution_in(const Json& row, const DataOptions& options, std::string_view separator,
                 bool has_tools);
/// Reads that back. A step's end is 0 where the row does not give it.
Trajectory solution_from(const Json& fields);

/// Stores any --response-field in the row, so that an export gives the text that was scored.
void note_scored_column(Json& row, const DataOptions& options);
/// Empty if none is stored.
std::string scored_column_of(const Json& row);

}  // namespace rollmark
