#pragma once

#include <optional>
#include <span>

#include "metrics/bootstrap.h"

namespace rollmark {

/// There must be at least one value.
double mean_of(std::span<const double> values);

/// Student's 95% interval for the mean. On differences, that is the interval of a paired t-test.
/// Unset for fewer than two values.
std::optional<Interval> mean_interval(std::span<const double> values);

}  // namespace rollmark
