#include "session/run_resources.h"

#include "base/fail.h"

namespace rollmark {

RunResources::RunResources(const RunConfig& config, const ModelSource::Note& note,
                           const std::stop_token& stop)
    : toolbox(config.tools, stop),
      models(config, stop, note),
      rewards(config, models),
      guide(make_guide(config, models)),
      no_rewards({}, models) {}

GroupMaker::Parts RunResources::parts_for(const RunConfig& config, RunKind kind,
                                          const PolicyModel& policy) const {
  return {kind, policy, toolbox, config.rewards.empty() ? no_rewards : rewards, guide};
}

RunConfig with_default_reward(RunConfig config, const ProblemSet& problems,
                              const RunObserver& observer) {
  const std::string& missing = problems.missing_references();
  if (!missing.empty() && !config.data.reference_field.empty())
    throw Error(ErrorCode::input, missing);
  if (!config.rewards.empty()) return config;
  if (missing.empty()) config.rewards = {"math"};
  observer.on_note(missing.empty()
                       ? "No --reward given: using math. For no reward, give --reward none."
                       : "No --reward given and no references: rollouts stay unscored.");
  return config;
}

void check_rewards(const RunConfig& config, const RewardSet& rewards, const ProblemSet& problems,
                   const Toolbox& toolbox) {
  if (config.rewards.empty()) return;
  if (config.n == 1) refuse_pairs(rewards);
  if (rewards.needs().reference == Need::required && !problems.missing_references().empty()) {
    throw Error(ErrorCode::input, problems.missing_references());
  }
  check_tool_rewards(config, rewards, toolbox);
}

}  // namespace rollmark
