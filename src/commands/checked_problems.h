#pragma once

#include "session/session.h"

namespace rollmark {

/// A run's problems, and what its rewards make of them.
class CheckedProblems {
 public:
  CheckedProblems(const RunConfig& config, RowLayout layout, const std::stop_token& stop);

  const ProblemSet& problems() const { return problems_; }

  /// Where no reward is given: `auto`, if it covers the rows. If all are math, that is stored.
  RunConfig with_default_reward(RunConfig config, const ModelSource::Note& note) const;

  /// Throws if the config's rewards cannot score these problems' rollouts.
  void check(const RunConfig& config, const RewardSet& rewards, const std::stop_token& stop) const;

 private:
  CoverageCheck coverage_;
  bool has_sources_ = false;
  ProblemSet problems_;
};

}  // namespace rollmark
