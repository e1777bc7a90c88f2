#include "strategy/sample.h"

#include "base/workers.h"
#include "rollout/conversation_state.h"
#include "strategy/conversation.h"

namespace rollmark {
namespace {

/// Where nothing replies, no rollout needs a thread.
void sample_one_turn(const Task& task, std::span<Trajectory> group,
                     const std::stop_token& keep_until) {
  std::vector<TurnRequest> requests;
  for (Trajectory& trajectory : group)
    requests.push_back({.trajectory = trajectory, .keep_until = keep_until});
  auto turns = task.policy.next_turns(requests);
  for (std::size_t i = 0; i < group.size(); ++i)
    attempt(group[i], [&] { Conversation(task, group[i]).answer(turns[i].get()); });
}

std::vector<Trajectory> play_agents(const Task& task, std::span<const int> numbers,
                                    const std::stop_token& keep_until) {
  std::vector<Trajectory> group(numbers.size());
  InnerStop abandon(task.stop);
  for_each_index(group.size(), most_waiting_rollouts, abandon, [&](std::size_t i) {
    group[i] = task.play_agent(numbers[i], abandon.get_token(), keep_until);
  });
  return group;
}

}  // namespace

std::vector<Trajectory> sample(const Task& task, std::span<const int> numbers,
                               const std::stop_token& keep_until) {
  if (task.play_agent) return play_agents(task, numbers, keep_until);
  if (task.environment.traits().replies) {
    std::vector<Trajectory> group(numbers.size());
    for_each_rollout(task, group.size(), [&](std::size_t i) {
      group[i] = Conversation::play_whole(task, numbers[i], keep_until);
    });
    return group;
  }
  Trajectory root = root_of(task);
  if (!root.failed()) move_to(RolloutState::running, root);
  std::vector<Trajectory> group(numbers.size(), root);
  for (std::size_t i = 0; i < group.size(); ++i) group[i].sample = numbers[i];
  if (!root.failed()) sample_one_turn(task, group, keep_until);
  return group;
}

RolloutGroup sample_group(const Task& task) {
  std::vector<Trajectory> group = task.earlier;
  std::vector<int> missing;
  for (int number = 0; number < task.config.n; ++number) {
    if (number >= std::ssize(group) || group[number].state == RolloutState::failed)
      missing.push_back(number);
  }
  group.resize(task.config.n);
  std::vector<Trajectory> made = sample(task, missing);
  for (std::size_t i = 0; i < made.size(); ++i) group[missing[i]] = std::move(made[i]);
  return {.trajectories = std::move(group)};
}

}  // namespace rollmark
