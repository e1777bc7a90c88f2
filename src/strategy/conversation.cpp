#include "strategy/conversation.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/workers.h"
#include "rollout/conversation_state.h"
#include "rollout/messages.h"

namespace rollmark {

namespace {

Trajectory started(const Task& task, const std::string& opening) {
  Problem problem = task.problem;
  Message& last = problem.messages.back();
  if (!opening.empty() && !problem.prompt_ids.empty())
    fail(ErrorCode::input,
         "The environment adds to the prompt, which is given as ids. Give a text.");
  if (!opening.empty()) last = {last.role, message_text(last) + opening};
  Trajectory root = task.policy.start(problem);
  if (task.environment.traits().replies) root.tool_use.emplace();
  return root;
}

/// Also starts the trajectory. Null if that has failed.
std::unique_ptr<Episode> begin(const Task& task, int sample, Trajectory& trajectory) {
  std::unique_ptr<Episode> episode;
  trajectory = started(task, "");
  if (!trajectory.failed()) {
    attempt(trajectory, [&] {
      episode = task.environment.begin(task.problem, task.columns, sample, task.stop);
      if (!episode->opening().empty()) trajectory = started(task, episode->opening());
    });
  }
  trajectory.sample = sample;
  return trajectory.failed() ? nullptr : std::move(episode);
}

}  // namespace

Trajectory root_of(const Task& task) {
  if (task.environment.traits().state_keeper.empty()) return started(task, "");
  Trajectory root;
  std::unique_ptr<Episode> episode = begin(task, 0, root);
  root.episode = std::move(episode);
  return root;
}

void for_each_rollout(const Task& task, std::size_t count,
                      const std::function<void(std::size_t)>& work) {
  if (!task.environment.traits().replies) {
    for (std::size_t i = 0; i < count; ++i) work(i);
    return;
  }
  InnerStop abandon(task.stop);
  for_each_index(count, most_waiting_rollouts, abandon, work);
}

Conversation::Conversation(const Task& task, Trajectory& trajectory)
    : Conversation(task, trajectory,
                   trajectory.episode ? trajectory.episode->fork()
                                      : task.environment.begin(task.problem, task.columns,
                                                               trajectory.sample, task.stop)) {}

Conversation::Conversation(const Task& task, Trajectory& trajectory,
                           std::unique_ptr<Episode> episode)
    : task_(task), trajectory_(trajectory), episode_(std::move(episode)) {
  trajectory.episode.reset();
}

Trajectory Conversation::play_whole(const Task& task, int sample,
                                    const std::stop_token& keep_until) {
  Trajectory trajectory;
  std::unique_ptr<Episode> episode = begin(task, sample, trajectory);
  if (!episode) return trajectory;
  move_to(RolloutState::running, trajectory);
  attempt(trajectory,
          [&] { Conversation(task, trajectory, std::move(episode)).play({}, keep_until); });
  return trajectory;
}

void Conversation::suspend() && {
  const bool goes_on = trajectory_.state == RolloutState::running;
  if (goes_on && !task_.environment.traits().state_keeper.empty())
    trajectory_.episode = std::move(episode_);
}

bool Conversation::answer(const Turn& turn, bool is_last) {
  std::optional<ToolUse>& use = trajectory_.tool_use;
  if (use) ++use->turns;
  const std::optional<FinishReason> finish = reply_to(turn, is_last);
  if (finish) {
    trajectory_.finish_reason = *finish;
    if (use) episode_->finish(*use);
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
  if (turn.calls.empty()) return respond_to(turn, is_last);
  if (trajectory_.tool_use.value().turns >= task_.environment.traits().max_turns)
    return FinishReason::tool_calls;
  if (is_last || !task_.policy.has_room(trajectory_)) return FinishReason::length;

  move_to(RolloutState::calling_tools, trajectory_);
  return add_results(turn.calls) ? FinishReason::done : go_on();
}

std::optional<FinishReason> Conversation::respond_to(const Turn& turn, bool is_last) {
  const EnvironmentTraits traits = task_.environment.traits();
  if (!traits.responds || turn.finish_reason != FinishReason::stop) return turn.finish_reason;
  move_to(RolloutState::calling_tools, trajectory_);
  const EnvironmentStep step = episode_->respond(task_.final_text(trajectory_));
  ToolUse& use = trajectory_.tool_use.value();
  if (step.reply || step.reward)
    use.replies.push_back({.turn = use.turns - 1, .reward = step.reward});
  if (step.done) return FinishReason::done;
  if (!step.reply) return FinishReason::stop;
  if (use.turns >= traits.max_turns) return FinishReason::max_turns;
  if (is_last || !task_.policy.has_room(trajectory_)) return FinishReason::length;
  trajectory_.messages.push_back({.role = "user", .content = *step.reply});
  use.replies.back().messages = 1;
  return go_on();
}

std::optional<FinishReason> Conversation::go_on() {
  task_.policy.read_replies(trajectory_);
  if (!task_.policy.has_room(trajectory_)) return FinishReason::length;
  return std::nullopt;
}

bool Conversation::add_results(std::span<const ToolCall> calls) {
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
  return std::ranges::any_of(answers, [](const ToolAnswer& answer) { return answer.result.done; });
}

}  // namespace rollmark
