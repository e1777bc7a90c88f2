#pragma once

#include "strategy/task.h"

namespace rollmark {

/// One problem's scored rollouts, drawn a round at a time. They are those of plain sampling, in the
/// same order, and no round starts before the last has ended. So timing decides nothing.
class Rounds {
 public:
  explicit Rounds(const Task& task) : task_(task) {}

  /// Returns the new ones. The span is valid until the next call.
  std::span<const Trajectory> draw(int count);
  int count() const { return static_cast<int>(group_.trajectories.size()); }

  /// All that were drawn, with their advantages and their cost.
  RolloutGroup finish() &&;

 private:
  const Task& task_;
  RolloutGroup group_;
  int first_round_ = 0;
  /// Keeps the rollouts cached, so that a later round computes only where it differs from them.
  std::stop_source lease_;
};

}  // namespace rollmark
