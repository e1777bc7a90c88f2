#include "metrics/aggregate.h"

#include <algorithm>
#include <numeric>

namespace rollmark {

double aggregated(std::span<const double> steps, Aggregate kind) {
  if (kind == Aggregate::min) return std::ranges::min(steps);
  if (kind == Aggregate::last) return steps.back();
  if (kind == Aggregate::prod)
    return std::accumulate(steps.begin(), steps.end(), 1.0, std::multiplies());
  return std::accumulate(steps.begin(), steps.end(), 0.0) / static_cast<double>(steps.size());
}

}  // namespace rollmark
