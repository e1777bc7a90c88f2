#pragma once

#include <span>
#include <vector>

#include "strategy/rollout.h"

namespace rollmark {

/// One independent rollout for each of the given sample numbers. A rollout that fails comes back
/// with the finish reason `error`; only cancellation throws.
std::vector<Trajectory> sample(const Policy& policy, const Problem& problem,
                               std::span<const int> numbers);

}  // namespace rollmark
