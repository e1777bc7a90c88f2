#pragma once

#include <optional>

#include "base/json.h"
#include "rollmark/tokenizer.h"
#include "rollout/rollout_group.h"

namespace rollmark {

/// An id as text. A long one is cut, and still differs from the others.
std::string shown_id(const Json& id);

/// The start of a row's prompt.
std::string shown_prompt(const Json& row, std::size_t most_bytes);

/// A row of rollouts.jsonl as a page shows it: without its input columns, and with long texts cut.
/// Its `tokens` are texts, or ids if there is no tokenizer. Throws if the row is no rollout.
Json shown_rollout(const Json& row, const std::optional<Tokenizer>& tokenizer, RowLayout layout);

/// A row of trees.jsonl, in the same manner.
Json shown_tree(const Json& row);

/// For each step of a rollout, the `score` and the `value` of its node in its problem's tree.
Json shown_path(const Json& row, const Json& tree);

}  // namespace rollmark
