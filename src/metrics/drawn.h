// Figures over all the rollouts that were drawn, from those that were kept.
#pragma once

#include <span>

#include "rollmark/config.h"

namespace rollmark {

/// Whether no verdict had a part in its being drawn.
bool is_unbiased(const Trajectory& trajectory);

/// For a running accuracy. Of a group that verdicts have shaped, only the first rollout counts.
int count_verdicts(bool verdict, std::span<const Trajectory> group);

/// Sets each trajectory's advantage, from the rewards of all.
void add_advantages(const RunConfig& config, std::span<Trajectory> group);

}  // namespace rollmark
