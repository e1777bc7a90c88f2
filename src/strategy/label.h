#pragma once

#include "strategy/task.h"

namespace rollmark {

/// Math-Shepherd's labels for the task's solution or, with none, for n sampled solutions.
/// Any failure fails them all.
RolloutGroup label(const Task& task);

/// New labels for solutions that `label` made. Throws if any fails.
std::vector<StepMarks> relabel(const Task& task, std::span<const Trajectory> solutions);

}  // namespace rollmark
