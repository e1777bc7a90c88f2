#pragma once

#include <filesystem>
#include <optional>

#include "report/rollout_index.h"
#include "rollmark/tokenizer.h"
#include "rollout/rollout_group.h"

namespace rollmark {

/// A run's rollouts.jsonl, and what it takes to show its rows.
struct IndexedRun {
  std::filesystem::path folder;
  RowLayout layout;
  File file;
  RolloutIndex index;
  std::optional<Tokenizer> tokenizer;
};

/// The `rollouts` and `trees` that a page embeds, within its share of a page that has `runs` runs.
/// Groups are drawn by their ids, so runs on the same data show the same problems.
Json sample_of(const IndexedRun& run, std::size_t runs, const std::stop_token& stop);

/// The rollouts on which the run's rewards disagree most, with each reward's value.
Json disputes_of(const IndexedRun& run);

}  // namespace rollmark
