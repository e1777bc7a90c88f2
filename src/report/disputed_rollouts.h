#pragma once

#include "report/sample.h"

namespace rollmark {

/// The rollouts on which a run's rewards disagree most.
std::vector<RolloutPlace> disputed_rollouts(const RolloutIndex& index);

/// Those rollouts as a page lists them, with each reward's value.
Json shown_disputes(const IndexedRun& run, const std::vector<RolloutPlace>& disputed);

}  // namespace rollmark
