#pragma once

#include "strategy/task.h"

namespace rollmark {

/// Draws up to n rollouts, until their majority is settled. Each round has the fewest rollouts that
/// could settle it, so none is started in vain.
RolloutGroup vote_group(const Task& task);

/// The size of the first round.
int first_votes(const RunConfig& config);

}  // namespace rollmark
