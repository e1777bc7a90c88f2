#pragma once

#include <optional>

namespace rollmark {

/// The chance that a true item outranks a false one. A tie counts as a half. Unset without both.
/// The items have a `label`, and are sorted by their `rank`.
template <typename Items, typename Weigh>
std::optional<double> auroc_of_sorted(const Items& items, const Weigh& weight_of) {
  double area = 0;
  double positives = 0;
  double negatives = 0;
  for (auto next = items.begin(); next != items.end();) {
    double tied_positives = 0;
    double tied_negatives = 0;
    for (const double rank = next->rank; next != items.end() && next->rank == rank; ++next)
      (next->label ? tied_positives : tied_negatives) += weight_of(*next);
    area += tied_positives * (negatives + tied_negatives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
  }
  if (positives == 0 || negatives == 0) return std::nullopt;
  return area / (positives * negatives);
}

}  // namespace rollmark
