// The sum of the rewards that tools gave during a rollout.
#include <cmath>

#include "base/fail.h"
#include "reward/kinds.h"

namespace rollmark {
namespace {

class ToolReward final : public Reward {
 public:
  explicit ToolReward(std::string tool) : tool_(std::move(tool)) {}

  RewardTraits traits() const override { return {.reads_tools = true}; }

  PendingScore start(const Group& /*group*/, const Trajectory& trajectory) const override {
    if (!trajectory.tool_use) fail(ErrorCode::input, "the row is no rollout of a run with tools");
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
    if (!std::isfinite(sum)) fail(ErrorCode::input, "the sum of the tools' rewards is too large");
    return ready({.value = sum, .reason = count == 0 ? "No tool gave a reward." : ""});
  }

 private:
  /// Empty: every tool.
  std::string tool_;
};

}  // namespace

std::unique_ptr<Reward> make_tool_reward(Spec& spec, Models& /*models*/) {
  return std::make_unique<ToolReward>(spec.model);
}

}  // namespace rollmark
