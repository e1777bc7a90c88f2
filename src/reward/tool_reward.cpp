// The sum of the rewards that tools, an environment or an agent gave during a rollout.
#include <cmath>

#include "base/fail.h"
#include "reward/kinds.h"

namespace rollmark {
namespace {

class ToolReward final : public Reward {
 public:
  ToolReward(std::string tool, bool takes_all) : tool_(std::move(tool)), takes_all_(takes_all) {}

  RewardTraits traits() const override { return {.reads_tools = true}; }

  PendingScore start(const Group& /*group*/, const Trajectory& trajectory) const override {
    if (!trajectory.tool_use)
      fail(ErrorCode::input,
           "the row is no rollout of a run with tools, an environment or an agent");
    if (!tool_.empty() && !trajectory.tool_use->rewards.contains(tool_))
      fail(ErrorCode::input, "its run had no tool named \"{}\"", tool_);
    double sum = 0;
    int count = 0;
    const auto add = [&](const std::string& name, std::optional<double> reward) {
      if (!reward || (!tool_.empty() && name != tool_)) return;
      sum += *reward;
      ++count;
    };
    for (const CallRecord& call : trajectory.tool_use->calls) add(call.name, call.reward);
    for (const auto& [name, reward] : trajectory.tool_use->rewards) add(name, reward);
    if (takes_all_) {
      for (const ReplyRecord& reply : trajectory.tool_use->replies) add("", reply.reward);
      add("", trajectory.tool_use->final_reward);
    }
    if (!std::isfinite(sum)) fail(ErrorCode::input, "the sum of the tools' rewards is too large");
    const char* silence = takes_all_ ? "No reward was given." : "No tool gave a reward.";
    return ready({.value = sum, .reason = count == 0 ? silence : ""});
  }

 private:
  /// Empty: every tool.
  std::string tool_;
  bool takes_all_;
};

}  // namespace

std::unique_ptr<Reward> make_tool_reward(Spec& spec, Models& /*models*/) {
  return std::make_unique<ToolReward>(spec.model, /*takes_all=*/false);
}

std::unique_ptr<Reward> make_env_reward(Spec& spec, Models& /*models*/) {
  refuse_model("env", spec.model);
  return std::make_unique<ToolReward>("", /*takes_all=*/true);
}

}  // namespace rollmark
