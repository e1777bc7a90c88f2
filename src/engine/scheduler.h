#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/batch.h"
#include "engine/prefix_tree.h"
#include "engine/state_cache.h"

namespace rollmark {

/// A sequence that needs the model's output at some of its tokens.
struct Job {
  std::vector<Token> tokens;
  /// The positions to read, rising. The last is that of the last token.
  std::vector<int> reads{};
  /// How many of them have been planned.
  int reads_done = 0;
  /// Otherwise it needs states, and no output layer.
  bool needs_logits = true;
  /// Empty while the job waits, and again after it has lost its pages to an older one.
  Path path{};
  StateHold recurrent{};
  /// With more tokens than this, its path `is_long`.
  int short_context = std::numeric_limits<int>::max();
  std::int64_t computed_tokens = 0;
};

/// One of a job's reads, which the batch serves.
struct Reading {
  int job;
  /// An index into the job's reads.
  int read;
  /// For logits, an index into the batch's outputs, which jobs with equal tokens share.
  /// For a state, the row.
  int output;
};

struct Plan {
  Batch batch;
  /// Ordered by output.
  std::vector<Reading> logit_readings;
  /// Ordered by job, and then by read.
  std::vector<Reading> state_readings;
};

/// Fills a batch of at most `batch_tokens` rows, and gives those rows their slots in the tree.
/// Jobs come oldest first, and each must fit the cache by itself. An older job takes pages from
/// younger ones when it has to, so the oldest always advances and every job ends.
Plan plan_batch(std::span<Job* const> jobs, PrefixTree& tree, StateCache& states, int batch_tokens);

}  // namespace rollmark
