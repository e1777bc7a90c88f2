// What a row says about a response's steps. docs/search.md and docs/label-and-fit.md give the
// fields.
#pragma once

#include <span>

#include "base/json.h"
#include "rollout/rollout_group.h"

namespace rollmark {

/// Whether such a run writes such a field, beside those of any rollout.
bool is_step_field(std::string_view name, RowLayout layout);

/// Adds them to the row of the group's trajectory at `index`.
void add_step_fields(const RolloutGroup& group, std::size_t index, RowLayout layout, Json& row);

/// The guide's scores and the costs in a group's rows. Throws a Json::exception if they lack them.
void read_step_fields(const Json& row, RowLayout layout, RolloutGroup& group);

/// The field `group`: the size and the cost of a group that has its own.
void add_group_field(const RolloutGroup& group, Json& row);
void read_group_field(const Json& row, RolloutGroup& group);

/// A rollout's steps. Empty for any other row, and for one whose response no longer has them.
std::vector<Step> stored_steps(const Json& row, std::string_view response);

/// A line of trees.jsonl.
Json tree_row(const Json& id, std::span<const TreeNode> tree);

/// A line of labels.jsonl, from that of rollouts.jsonl. Null for a rollout with no labels.
Json label_row(const Json& rollout);

}  // namespace rollmark
