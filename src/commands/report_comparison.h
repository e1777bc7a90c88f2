#pragma once

#include <span>

#include "run_folder/comparison.h"

namespace rollmark {

/// Each later run of a page against its first. The runs must outlive it.
class PageComparison {
 public:
  PageComparison(std::span<const IndexedRun> runs, const std::stop_token& stop);

  /// The places of a run's groups on shared problems, for its sample. All runs get the problems in
  /// one order, so their samples agree: the largest gains, the largest losses and random problems
  /// take turns.
  std::vector<std::size_t> shared_groups(std::size_t run) const;

  /// The figures of `rollmark compare FIRST RUN`, and the first problems of that order. Null for
  /// the first run.
  Json shown(std::size_t run) const;

 private:
  struct Pairing {
    /// By the place in the first run.
    std::unordered_map<std::size_t, ProblemPair> pairs;
    std::optional<Comparison> result;
  };

  std::vector<std::size_t> order_problems() const;
  std::vector<ProblemPair> ordered_pairs(std::size_t run) const;
  Json listed_problems(std::size_t run) const;

  std::span<const IndexedRun> runs_;
  /// One for each run after the first.
  std::vector<Pairing> pairings_;
  /// Places in the first run.
  std::vector<std::size_t> order_;
};

}  // namespace rollmark
