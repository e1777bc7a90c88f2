#pragma once

#include "strategy/task.h"

namespace rollmark {

/// Draws n rollouts at a time until some are right and some wrong, and keeps a balanced n of them.
/// Their advantages have the baseline of all that were drawn.
RolloutGroup adaptive_group(const Task& task);

}  // namespace rollmark
