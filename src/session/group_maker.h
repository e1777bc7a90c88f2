#pragma once

#include <optional>

#include "io/problem_set.h"
#include "loading/policy_model.h"
#include "reward/reward_set.h"
#include "strategy/label.h"
#include "strategy/search.h"
#include "strategy/tool_loop.h"

namespace rollmark {

/// Rolls a problem out in the way that the options ask for, and scores it. Thread-safe.
class GroupMaker {
 public:
  struct Parts {
    RunKind kind;
    const PolicyModel& policy;
    const Toolbox& toolbox;
    const RewardSet& rewards;
    /// Has one part in a guided run.
    const RewardSet& guide;
  };

  /// `now` is the clock of the chat template. Throws if that template cannot serve the options.
  GroupMaker(const RunConfig& config, const Parts& parts, const std::string& now,
             const RunObserver& observer);

  /// Keeps the `earlier` rollouts that did not fail, if each stands alone. The config may differ
  /// from the first in its n, seed and sampling. The policy must have been loaded.
  RolloutGroup make(const RunConfig& config, const ProblemRow& row, RolloutGroup earlier,
                    const std::stop_token& stop) const;
  /// Replaces the stale scores of a stored group, and in a run that labels, its labels.
  RolloutGroup rescore(const RunConfig& config, const ProblemRow& row, RolloutGroup group,
                       const RewardSet::IsStale& is_stale, const std::stop_token& stop) const;

 private:
  RolloutGroup roll_out(const RunConfig& config, const ProblemRow& row, RolloutGroup earlier,
                        const std::stop_token& stop) const;
  Policy policy_for(const RunConfig& config, const Problem& problem,
                    const std::stop_token& stop) const;
  std::vector<Trajectory> sample_some(const RunConfig& config, const ProblemRow& row,
                                      std::span<const int> numbers,
                                      const std::stop_token& stop) const;
  LabelSetup label_setup(const RunConfig& config, const ProblemRow& row,
                         const std::stop_token& stop) const;
  /// Takes the trajectories, and finds what each finally said.
  Group to_score(const RunConfig& config, const ProblemRow& row,
                 std::vector<Trajectory> trajectories, const std::stop_token& stop) const;
  std::vector<Trajectory> scored(Group group) const;

  Parts parts_;
  StepRules rules_;
  /// Unset for a chat API.
  std::optional<ChatFormat> chat_;
  std::vector<Token> end_tokens_;
  std::optional<ToolFormat> tool_format_;
  std::optional<Guide> guide_;
  std::optional<Quoting> quoting_;
};

/// Throws if a reward needs a tool that is not there.
void check_tool_rewards(const RunConfig& config, const RewardSet& rewards, const Toolbox& toolbox);

/// Enough to keep the engine or the servers busy while groups wait for their longest rollout. More
/// would only take memory, and lose more work to an interruption.
std::size_t problems_in_flight(const RunConfig& config, RunKind kind);

/// Those that were sampled, also for steps that were not kept.
std::int64_t generated_tokens(const RolloutGroup& group);

/// The run's guide, as a set of at most one reward. Throws if that reward cannot guide.
RewardSet make_guide(const RunConfig& config, Models& models);

}  // namespace rollmark
