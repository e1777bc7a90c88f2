#pragma once

#include <optional>

#include "io/problem_set.h"
#include "reward/reward_set.h"
#include "strategy/label.h"
#include "strategy/search.h"
#include "strategy/tool_loop.h"

namespace rollmark {

/// Rolls a problem out in the way that the run's options ask for. Thread-safe.
class GroupMaker {
 public:
  struct Parts {
    const RunConfig& config;
    RunKind kind;
    const ChatFormat& chat;
    const Toolbox& toolbox;
    const RewardSet& rewards;
    /// Has one part in a guided run.
    const RewardSet& guide;
  };

  /// Throws if the chat template cannot serve the tools.
  GroupMaker(const Parts& parts, const std::vector<Token>& end_tokens, const RunObserver& observer);

  /// Keeps the `earlier` rollouts that did not fail, if each stands alone.
  SteppedGroup make(const Policy& policy, const ProblemRow& row, SteppedGroup earlier) const;

 private:
  void sample_missing(const Policy& policy, const ProblemRow& row,
                      std::vector<Trajectory>& group) const;
  std::vector<bool> grade(const ProblemRow& row, const std::vector<std::string>& responses,
                          const std::stop_token& stop) const;
  Problem with_system(Problem problem) const;

  Parts parts_;
  StepRules rules_;
  std::optional<ToolFormat> tool_format_;
  std::optional<Guide> guide_;
  std::optional<Quoting> quoting_;
};

/// The run's guide, as a set of at most one reward. Throws if that reward cannot guide.
RewardSet make_guide(const RunConfig& config, Models& models);

}  // namespace rollmark
