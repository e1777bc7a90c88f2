#pragma once

#include "session/group_maker.h"

namespace rollmark {

/// The tools and rewards of a config, and the models that they need, which are not loaded yet.
struct RunResources {
  RunResources(const RunConfig& config, const ModelSource::Note& note, const std::stop_token& stop);

  /// Scores nothing if this config has no rewards.
  GroupMaker::Parts parts_for(const RunConfig& config, RunKind kind,
                              const PolicyModel& policy) const;

  Toolbox toolbox;
  ModelStore models;
  RewardSet rewards;
  RewardSet guide;
  RewardSet no_rewards;
};

/// Where no reward is given: `math` if the problems have references.
RunConfig with_default_reward(RunConfig config, const ProblemSet& problems,
                              const RunObserver& observer);

/// Throws if the config's rewards cannot score these problems' rollouts.
void check_rewards(const RunConfig& config, const RewardSet& rewards, const ProblemSet& problems,
                   const Toolbox& toolbox);

}  // namespace rollmark
