#pragma once

#include "strategy/task.h"

namespace rollmark {

/// Each rollout whose environment replies has a thread, and may hold a connection.
inline constexpr int most_waiting_rollouts = 4096;

/// A pending rollout that holds the prompt, or a failed one if the prompt cannot be used. If the
/// environment keeps state, it holds the episode that rollouts fork from.
Trajectory root_of(const Task& task);

/// Calls `work` for each index: on threads of their own if the environment replies, since it may
/// make them wait, and else in turn. Rethrows the first exception.
void for_each_rollout(const Task& task, std::size_t count,
                      const std::function<void(std::size_t)>& work);

/// Takes one running rollout between the policy and an episode of the environment.
class Conversation {
 public:
  /// Forks the trajectory's episode, if it has one.
  Conversation(const Task& task, Trajectory& trajectory);

  /// Plays a whole rollout, with an episode of its own.
  static Trajectory play_whole(const Task& task, int sample, const std::stop_token& keep_until);

  /// Has the environment answer the turn that was just added, or else completes the rollout.
  /// Returns whether the rollout goes on, which it never does after a turn that `is_last`.
  bool answer(const Turn& turn, bool is_last = false);

  /// Samples and answers turns until the rollout is complete. See `TurnRequest::stream`.
  void play(std::optional<std::uint64_t> stream = {}, const std::stop_token& keep_until = {});

  /// Leaves the episode with the trajectory, for later conversations to fork.
  void suspend() &&;

 private:
  Conversation(const Task& task, Trajectory& trajectory, std::unique_ptr<Episode> episode);

  std::optional<FinishReason> respond_to(const Turn& turn, bool is_last);
  std::optional<FinishReason> go_on();
  std::optional<FinishReason> reply_to(const Turn& turn, bool is_last);
  /// Whether a tool has ended the rollout.
  bool add_results(std::span<const ToolCall> calls);

  const Task& task_;
  Trajectory& trajectory_;
  std::unique_ptr<Episode> episode_;
};

}  // namespace rollmark
