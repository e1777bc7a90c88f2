// Monte Carlo tree search over steps. Each of up to n descents gives one new rollout.
#pragma once

#include "strategy/task.h"

namespace rollmark {

/// A node gets all its children at once, and the guide values each.
RolloutGroup guided_mcts(const Task& task);

/// A node gets one child with each visit, and the verifier values the finished rollouts. That gives
/// each step a value, a label and an advantage.
RolloutGroup verified_mcts(const Task& task);

}  // namespace rollmark
