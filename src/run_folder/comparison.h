// Two runs on the problems that they share. docs/compare.md gives the rules.
#pragma once

#include "metrics/bootstrap.h"
#include "report/sample.h"

namespace rollmark {

struct ProblemPair {
  /// The places of its groups in the two indexes.
  std::size_t in_a;
  std::size_t in_b;
  /// Its pass rates. Each is unset where the group has no verdict.
  std::optional<double> a;
  std::optional<double> b;
};

/// The problems that both runs have, in the order of `b`. Their prompts decide that, since ids may
/// be mere row numbers. `by_id` goes by the ids alone.
std::vector<ProblemPair> pair_problems(const IndexedRun& a, const IndexedRun& b, bool by_id,
                                       const std::stop_token& stop);

struct Comparison {
  /// The pairs that have both pass rates, those that rose most first.
  std::vector<ProblemPair> pairs;
  /// pass@1 on those.
  double a = 0;
  double b = 0;
  /// For `b - a`. Unset for one problem.
  std::optional<Interval> interval{};
};

/// Nothing if no pair has both pass rates.
std::optional<Comparison> compare_pairs(std::vector<ProblemPair> pairs);

}  // namespace rollmark
