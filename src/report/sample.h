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

/// Where a rollout is in an index.
struct RolloutPlace {
  std::size_t group;
  std::size_t sample;
};

struct SamplePlan {
  /// The runs on the page, which share its room equally.
  std::size_t runs = 1;
  /// Rollouts that the page links to.
  std::vector<RolloutPlace> linked{};
  /// The places of the groups to take before any is drawn, the most wanted first.
  std::vector<std::size_t> wanted_groups{};
};

/// The places of all groups, shuffled by their ids. Runs with the same ids get the same order.
std::vector<std::size_t> drawing_order(const std::vector<IndexedGroup>& groups);

/// The `rollouts` and `trees` that a page embeds.
Json sample_of(const IndexedRun& run, const SamplePlan& plan, const std::stop_token& stop);

}  // namespace rollmark
