#pragma once

#include <optional>

#include "base/json.h"
#include "rollmark/tokenizer.h"
#include "rollout/rollout_group.h"

namespace rollmark {

/// A row of rollouts.jsonl as a page shows it: without its input columns, and with long texts cut.
/// Its `tokens` are texts, or ids if there is no tokenizer. Throws if the row is no rollout.
Json shown_rollout(const Json& row, const std::optional<Tokenizer>& tokenizer, RowLayout layout);

/// A row of trees.jsonl, in the same manner.
Json shown_tree(const Json& row);

}  // namespace rollmark
