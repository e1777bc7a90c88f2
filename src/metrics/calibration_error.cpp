#include "metrics/calibration_error.h"

#include <algorithm>
#include <cmath>

namespace rollmark {
namespace {

double quantile(std::span<const double> sorted, double share) {
  const double percent = share * 100;
  const double place = percent / 100 * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double low = sorted[below];
  const double high = sorted[std::min(below + 1, sorted.size() - 1)];
  const double fraction = place - std::floor(place);
  return fraction < 0.5 ? low + (high - low) * fraction : high - (high - low) * (1 - fraction);
}

}  // namespace

void Bin::add(double probability, bool label, double weight) {
  count += weight;
  probability_sum += weight * probability;
  label_sum += label ? weight : 0;
}

std::vector<double> bin_edges(std::vector<double> probabilities, int count, Binning binning) {
  std::vector<double> edges(count + 1, 1);
  for (int i = 0; i < count; ++i) edges[i] = i * (1.0 / count);
  if (binning == Binning::uniform) return edges;
  std::ranges::sort(probabilities);
  for (double& edge : edges) edge = quantile(probabilities, edge);
  return edges;
}

std::size_t bin_of(double probability, std::span<const double> edges) {
  const std::span inner = edges.subspan(1, edges.size() - 2);
  return std::ranges::lower_bound(inner, probability) - inner.begin();
}

std::optional<CalibrationError> calibration_error(std::span<const Bin> bins) {
  CalibrationError error;
  double total = 0;
  int filled = 0;
  for (const Bin& bin : bins) {
    if (bin.count == 0) continue;
    const double gap = std::abs(bin.probability_sum - bin.label_sum);
    error.expected += gap;
    error.average += gap / bin.count;
    error.max = std::max(error.max, gap / bin.count);
    total += bin.count;
    ++filled;
  }
  if (filled == 0) return std::nullopt;
  error.expected /= total;
  error.average /= filled;
  return error;
}

}  // namespace rollmark
