#pragma once

#include "rollout/rollout_group.h"

namespace rollmark {

/// Places the guide's scores on the policy's tokens, and derives each token's advantage: the sum,
/// over its own step and the later ones, of a score's advantage among all of the group's.
void place_step_rewards(RolloutGroup& group, AdvantageKind kind, double epsilon);

}  // namespace rollmark
