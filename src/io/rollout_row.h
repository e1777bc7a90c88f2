// A line of rollouts.jsonl.
#pragma once

#include <span>
#include <string_view>

#include "core/json.h"
#include "core/stepped_group.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// Whether a line has a field of this name, so that an input column cannot have it too.
bool is_rollout_field(std::string_view name, RunKind kind);

/// `columns` are those of a ProblemRow.
Json to_row(const Json& columns, const Trajectory& trajectory);

/// Throws an Error if the row lacks a field, or its lists disagree in length.
Trajectory from_row(const Json& row, bool has_tools);

/// The tokens of a rollout's row. Empty for any other row, whatever columns it has.
Sequence stored_sequence(const Json& row);

/// With the fewest digits that give the same float back: -0.1, not -0.10000000149011612.
Json floats_to_json(const std::vector<float>& values);
Json scores_to_json(std::span<const Score> scores);

}  // namespace rollmark
