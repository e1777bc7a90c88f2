#pragma once

#include "strategy/task.h"

namespace rollmark {

/// One independent rollout for each of the given sample numbers, played by the agent if there is
/// one. A rollout that fails comes back with the finish reason `error`; only what ends the job
/// throws. Every episode has ended by then.
std::vector<Trajectory> sample(const Task& task, std::span<const int> numbers,
                               const std::stop_token& keep_until = {});

/// A group of n. It keeps the task's earlier rollouts that did not fail.
RolloutGroup sample_group(const Task& task);

}  // namespace rollmark
