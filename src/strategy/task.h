#pragma once

#include "metrics/accuracy.h"
#include "rollmark/config.h"
#include "rollout/environment.h"
#include "rollout/reward.h"
#include "rollout/rollout_group.h"
#include "text/quoting.h"

namespace rollmark {

/// A reward that ranks unfinished responses.
struct Guide {
  /// Gives each group's one trajectory one score.
  std::function<void(std::span<Group> groups)> score;
  RewardTraits traits;
  Aggregate aggregate;
  /// Without the policy's system message.
  const Problem& problem;
};

/// One problem, and the parts with which a strategy rolls it out.
struct Task {
  const RunConfig& config;
  const Policy& policy;
  const Environment& environment;
  /// As the policy sees it.
  const Problem& problem;
  const Json& columns;
  std::stop_token stop{};
  std::string step_separator{};
  std::optional<Guide> guide{};
  /// Whether each whole solution is right. Throws if that cannot be told.
  std::function<std::vector<bool>(std::vector<Trajectory> solutions)> grade{};
  /// These two are for labelling: the solution that the row brings, if any, and what encodes it.
  std::optional<Trajectory> solution{};
  const Quoting* quoting = nullptr;
  /// What the folder has of this problem already. It may be fewer than n.
  std::vector<Trajectory> earlier{};
  /// The last turn without its reasoning and its stop text.
  std::function<std::string(const Trajectory&)> final_text = &Trajectory::response;
  /// In a run with an agent: one rollout of it.
  std::function<Trajectory(int sample, const std::stop_token& abandon,
                           const std::stop_token& keep_until)>
      play_agent{};
  /// Gives the rollouts back with their scores and rewards.
  std::function<std::vector<Trajectory>(std::vector<Trajectory>)> score{};
  /// For a scored rollout. Unset if it gives no answer.
  std::function<std::optional<Vote>(const Trajectory&)> vote_of{};
};

}  // namespace rollmark
