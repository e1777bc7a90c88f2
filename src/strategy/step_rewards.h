#pragma once

#include "rollout/rollout_group.h"

namespace rollmark {

/// Places the guide's scores on the policy's tokens, and derives each token's advantage: the sum,
/// over its own step and the later ones, of a score's advantage among all of the group's.
void place_step_rewards(RolloutGroup& group, AdvantageKind kind, double epsilon);

/// Gives a rollout with a verdict its labels, and each token the change in value that its step
/// made. `values` has that of the prompt, and then one for each step. The last step has the
/// verdict's.
void place_step_values(const Trajectory& rollout, std::vector<double> values, StepMarks& marks);

}  // namespace rollmark
