#pragma once

#include <mutex>
#include <span>

#include "io/rows.h"
#include "reward/reward_set.h"
#include "rollmark/error.h"
#include "rollmark/runner.h"

namespace rollmark {

/// Scored rows, and their share of the summary.
struct ScoredBatch {
  std::string lines{};
  ScoreSummary counts{};
  /// Of the rollouts that have a reward. An agent's episode counts once, however many parts it has.
  double reward_sum = 0;
  std::int64_t rewarded = 0;
  /// A broken row ends the batch, and is reported after the rows before it are written.
  std::optional<Error> failure{};
};

/// A row for each response, numbered by `sample`. A row that has one response stays as it is.
std::vector<Json> rows_to_print(Json row, const DataOptions& data);

/// Scores rows that have their responses, as `score` prints them. Thread-safe.
class BatchScorer {
 public:
  BatchScorer(const DataOptions& data, const RewardSet& rewards) : data_(data), rewards_(rewards) {}

  ScoredBatch score(std::span<const RawRow> batch, const std::stop_token& stop) const;

 private:
  struct StartedRow;

  /// One for each of its responses.
  std::vector<StartedRow> start_row(const RawRow& raw, const std::stop_token& stop) const;
  void finish_row(StartedRow& started, ScoredBatch& results) const;

  const DataOptions& data_;
  const RewardSet& rewards_;
  /// Batches join a model's queue whole, so the first is printed without waiting for the others.
  mutable std::mutex starting_;
};

}  // namespace rollmark
