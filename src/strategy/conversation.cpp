#include "strategy/conversation.h"

#include <nlohmann/json.hpp>

#include "base/workers.h"
#include "rollout/conversation_state.h"
#include "rollout/messages.h"

namespace rollmark {

Trajectory root_of(const Task& task) {
  Trajectory root = task.policy.start(task.problem);
  if (task.environment.traits().replies) root.tool_use.emplace();
  return root;
}

void for_each_rollout(const Task& task, std::size_t count,
                      const std::function<void(std::size_t)>& work) {
  if (!task.environment.traits().replies) {
    for (std::size_t i = 0; i < count; ++i) work(i);
    return;
  }
  InnerStop abandon(task.stop);
  for_each_index(count, most_waiting_rollouts / 2, abandon, work);
}

Conversation::Conversation(const Task& task, Trajectory& trajectory)
    : task_(task),
      trajectory_(trajectory),
      episode_(task.environment.begin(task.problem, task.columns, trajectory.sample, task.stop)) {}

bool Conversation::answer(const Turn& turn, bool is_last) {
  std::optional<ToolUse>& use = trajectory_.tool_use;
  if (use) ++use->turns;
  const std::optional<FinishReason> finish = reply_to(turn, is_last);
  if (finish) {
    trajectory_.finish_reason = *finish;
    auto rewards = episode_->finish();
    if (use) use->rewards = std::move(rewards);
  }
  move_to(finish ? RolloutState::completed : RolloutState::running, trajectory_);
  return !finish;
}

void Conversation::play(std::optional<std::uint64_t> stream, const std::stop_token& keep_until) {
  // The history stays cached until the next turn has taken it over, or the rollout ends.
  std::stop_source lease;
  for (bool goes_on = true; goes_on;) {
    std::stop_source next;
    const TurnRequest request{trajectory_, stream,
                              keep_until.stop_possible() ? keep_until : next.get_token()};
    const Turn turn = task_.policy.next_turns({&request, 1})[0].get();
    lease = std::move(next);
    goes_on = answer(turn);
  }
}

/// Gives the reason if the rollout ends.
std::optional<FinishReason> Conversation::reply_to(const Turn& turn, bool is_last) {
  if (turn.calls.empty()) return turn.finish_reason;
  if (trajectory_.tool_use.value().turns >= task_.environment.traits().max_turns)
    return FinishReason::tool_calls;
  if (is_last || !task_.policy.has_room(trajectory_)) return FinishReason::length;

  move_to(RolloutState::calling_tools, trajectory_);
  add_results(turn.calls);
  task_.policy.read_replies(trajectory_);
  if (!task_.policy.has_room(trajectory_)) return FinishReason::length;
  return std::nullopt;
}

void Conversation::add_results(std::span<const ToolCall> calls) {
  const std::vector<ToolAnswer> answers = episode_->answer(calls);
  ToolUse& use = trajectory_.tool_use.value();
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto& [result, truncated] = answers.at(i);
    trajectory_.messages.push_back(
        message_from_json(result_to_json(calls[i].id, calls[i].name, result.text)));
    use.calls.push_back({.turn = use.turns - 1,
                         .name = calls[i].name,
                         .status = result.status,
                         .reward = result.reward,
                         .truncated = truncated});
  }
}

}  // namespace rollmark
