#pragma once

#include <algorithm>
#include <cmath>

namespace rollmark {

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// Finite also at 0 and 1, which count as lying 1e-12 inside.
inline double logit(double probability) {
  constexpr double margin = 1e-12;
  return std::log(std::max(probability, margin) / std::max(1 - probability, margin));
}

}  // namespace rollmark
