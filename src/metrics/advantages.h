#pragma once

#include <optional>
#include <span>
#include <vector>

#include "rollmark/config.h"

namespace rollmark {

/// The advantage of each reward within its group. A missing reward stays out of the baseline and
/// gets no advantage. A lone reward has nothing to be compared with, and gets 0.
std::vector<std::optional<double>> advantages(std::span<const std::optional<double>> rewards,
                                              AdvantageKind kind, double epsilon);

}  // namespace rollmark
