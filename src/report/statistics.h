#pragma once

#include "report/rollout_index.h"

namespace rollmark {

/// What a page draws beside summary.json, over all rollouts: histograms, causes of failure, and the
/// groups that have no learning signal.
Json statistics_of(const RolloutIndex& index);

}  // namespace rollmark
