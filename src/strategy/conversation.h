#pragma once

#include "strategy/task.h"

namespace rollmark {

/// Each rollout whose environment replies has a thread, and may hold a connection.
inline constexpr int most_waiting_rollouts = 256;

/// A pending rollout that holds the prompt, or a failed one if the prompt cannot be used.
Trajectory root_of(const Task& task);

/// Calls `work` for each index: on threads of their own if the environment replies, since it may
/// make them wait, and else in turn. Rethrows the first exception.
void for_each_rollout(const Task& task, std::size_t count,
                      const std::function<void(std::size_t)>& work);

/// Takes one running rollout between the policy and an episode of the environment.
class Conversation {
 public:
  Conversation(const Task& task, Trajectory& trajectory);

  /// Has the environment answer the turn that was just added, or else completes the rollout.
  /// Returns whether the rollout goes on, which it never does after a turn that `is_last`.
  bool answer(const Turn& turn, bool is_last = false);

  /// Samples and answers turns until the rollout is complete. See `TurnRequest::stream`.
  void play(std::optional<std::uint64_t> stream = {}, const std::stop_token& keep_until = {});

 private:
  std::optional<FinishReason> reply_to(const Turn& turn, bool is_last);
  void add_results(std::span<const ToolCall> calls);

  const Task& task_;
  Trajectory& trajectory_;
  std::unique_ptr<Episode> episode_;
};

}  // namespace rollmark
