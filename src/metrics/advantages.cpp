#include "metrics/advantages.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace rollmark {
namespace {

/// What multiplies a reward's distance from the mean.
double scale_of(const std::vector<double>& rewards, double mean, AdvantageKind kind,
                double epsilon) {
  const auto count = static_cast<double>(rewards.size());
  if (kind == AdvantageKind::dr_grpo) return 1;
  if (kind == AdvantageKind::rloo) return count / (count - 1);
  double squares = 0;
  for (const double reward : rewards) squares += (reward - mean) * (reward - mean);
  return 1 / (std::sqrt(squares / (count - 1)) + epsilon);
}

}  // namespace

std::vector<std::optional<double>> advantages(std::span<const std::optional<double>> rewards,
                                              AdvantageKind kind, double epsilon) {
  std::vector<double> scored;
  for (const auto& reward : rewards) {
    if (reward) scored.push_back(*reward);
  }
  // Equal rewards give exactly 0: their mean may be off by a rounding, which GRPO would magnify.
  const bool differ = std::ranges::adjacent_find(scored, std::not_equal_to()) != scored.end();
  const double sum = std::accumulate(scored.begin(), scored.end(), 0.0);
  const double mean = differ ? sum / static_cast<double>(scored.size()) : 0;
  const double scale = differ ? scale_of(scored, mean, kind, epsilon) : 0;

  std::vector<std::optional<double>> result(rewards.size());
  for (std::size_t i = 0; i < rewards.size(); ++i) {
    if (const auto& reward = rewards[i]) result[i] = differ ? (*reward - mean) * scale : 0;
  }
  return result;
}

}  // namespace rollmark
