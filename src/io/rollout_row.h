// A line of rollouts.jsonl.
#pragma once

#include <span>
#include <string_view>

#include "base/json.h"
#include "rollmark/trajectory.h"
#include "rollout/rollout_group.h"

namespace rollmark {

/// `score` sets it where it changes a rollout's reward.
inline constexpr const char* stale_advantage_field = "advantage_is_stale";
inline constexpr const char* final_response_field = "final_response";
inline constexpr const char* starts_in_reasoning_field = "starts_in_reasoning";
inline constexpr const char* group_size_field = "group_size";

/// Whether a rollout's field is one that the folders of `reward_version` 1 lack.
bool is_later_field(std::string_view name);
/// In such a folder, a column of that name before `response` is the user's own.
void rename_later_fields(Json& row);

/// Whether a line has a field of this name, so that an input column cannot have it too.
bool is_rollout_field(std::string_view name, RowLayout layout);

/// `columns` are those of a ProblemRow.
/// A rollout has one row for each of its parts.
std::vector<Json> rows_of(const Json& columns, const RolloutGroup& group, std::size_t index,
                          RowLayout layout);
/// The rows of all rollouts.
std::vector<Json> to_rows(const Json& columns, const RolloutGroup& group, RowLayout layout);

/// Adds a row's rollout, or its part of one, to its group. Throws if it lacks a field, or its lists
/// disagree in length.
void add_row(const Json& row, RowLayout layout, RolloutGroup& group);

/// Whether it is a line of some rollouts.jsonl.
bool is_stored_rollout(const Json& row);
/// False only for a part of an agent's episode that lacks its last turn.
bool is_last_part(const Json& row);

/// The `columns` of the ProblemRow that a row was made from.
Json problem_columns_of(Json row);

/// The rollouts of its group: `n`, unless the rows state it.
int group_size(const Json& row, RowLayout layout, int n);

/// The tokens of a rollout's row. Empty for any other row, whatever columns it has.
Sequence stored_sequence(const Json& row);

/// Takes the `final_response` of a rollout's row, and whether its response was cut. It takes
/// neither if the row has another `response`, and no text that is no part of it.
void read_ending(const Json& row, Trajectory& trajectory);

/// With the fewest digits that give the same float back: -0.1, not -0.10000000149011612.
Json floats_to_json(const std::vector<float>& values);
std::vector<Score> scores_of(const Json& object);
Json scores_to_json(std::span<const Score> scores);

/// Whether a rollout's row is any but the first of its group.
bool continues_group(const Json& row);

}  // namespace rollmark
