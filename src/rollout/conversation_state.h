// A trajectory is the whole state of its conversation, so a copy of one is a fork.
#pragma once

#include <functional>
#include <span>

#include "rollmark/runner.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// Throws if a rollout cannot go from its state to that one.
void move_to(RolloutState next, Trajectory& trajectory);

/// Runs `work`, and fails the rollout with the cause if it throws. What ends the job passes.
void attempt(Trajectory& trajectory, const std::function<void()>& work);

bool has_called_tools(const Trajectory& trajectory);

/// With tools, steps hold the calls and results of all turns, and the response holds none.
inline bool has_steps_of_turns(const Trajectory& trajectory) {
  return trajectory.tool_use && !trajectory.steps.empty();
}

/// The messages before the policy's first turn, of a rollout that has had at least one.
std::span<const Message> prompt_messages(const Trajectory& trajectory);

/// The rollout as it was when its turn of this number began. Turns count from 0.
Trajectory before_turn(const Trajectory& whole, int turn);

/// What its turns cost, without those in the segments before `first_segment`.
Cost cost_of(const Trajectory& trajectory, std::size_t first_segment = 0);

Cost& operator+=(Cost& sum, const Cost& more);

/// The given ids that the first turn starts with, once something has been sampled after them.
std::span<const Token> prefill_of(const Sequence& sequence);

/// The ids of the turn that was sampled in this segment, with any prefill.
std::vector<Token> turn_at(const Sequence& sequence, std::size_t segment);

}  // namespace rollmark
