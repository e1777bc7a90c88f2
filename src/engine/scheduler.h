#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/batch.h"
#include "engine/prefix_tree.h"

namespace rollmark {

/// A sequence that needs the model's output at its last token.
struct Job {
  std::vector<Token> tokens;
  /// Empty while the job waits, and again after it has lost its pages to an older one.
  Path path{};
  std::int64_t computed_tokens = 0;
};

/// A job whose last token is in the batch.
struct Reading {
  int job;
  /// An index into the batch's outputs. Jobs with equal tokens share one.
  int output;
};

struct Plan {
  Batch batch;
  /// Ordered by output.
  std::vector<Reading> readings;
};

/// Fills a batch of at most `batch_tokens` rows, and gives those rows their slots in the tree.
/// Jobs come oldest first, and each must fit the cache by itself. An older job takes pages from
/// younger ones when it has to, so the oldest always advances and every job ends.
Plan plan_batch(std::span<Job* const> jobs, PrefixTree& tree, int batch_tokens);

}  // namespace rollmark
