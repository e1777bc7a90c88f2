#pragma once

#include <span>

#include "rollmark/config.h"

namespace rollmark {

/// There must be at least one step.
double aggregated(std::span<const double> steps, Aggregate kind);

}  // namespace rollmark
