#include "metrics/bootstrap.h"

#include <algorithm>
#include <numeric>

#include "base/seeds.h"

namespace rollmark {
namespace {

constexpr std::size_t samples = 1000;
/// An interval from fewer units would be falsely narrow. A figure that rests on so many has a value
/// in over 98% of the samples, since each unit is missed with a chance of about 1/e.
constexpr std::size_t least_units = 5;
constexpr std::size_t least_values = 985;

std::optional<Interval> middle_of(std::vector<double> values) {
  if (values.size() < least_values) return std::nullopt;
  std::ranges::sort(values);
  const std::size_t tail = values.size() / 40;
  return Interval{.low = values[tail], .high = values[values.size() - 1 - tail]};
}

}  // namespace

std::vector<std::optional<Interval>> bootstrap(std::span<const Statistic> statistics,
                                               std::size_t units, std::uint64_t seed) {
  std::vector<std::vector<double>> values(statistics.size());
  std::vector<double> weights;
  for (std::size_t sample = 0; units >= least_units && sample < samples; ++sample) {
    weights.assign(units, 0);
    const std::uint64_t stream = child_seed(seed, sample);
    for (std::size_t draw = 0; draw < units; ++draw) {
      ++weights[static_cast<std::size_t>(uniform_at(stream, draw) * static_cast<double>(units))];
    }
    for (std::size_t i = 0; i < statistics.size(); ++i) {
      if (const auto value = statistics[i](weights)) values[i].push_back(*value);
    }
  }
  std::vector<std::optional<Interval>> intervals(values.size());
  std::ranges::transform(values, intervals.begin(), middle_of);
  return intervals;
}

void UnitMean::add(std::size_t unit, double value) {
  sums_[unit] += value;
  ++counts_[unit];
}

std::optional<double> UnitMean::operator()(Weights weights) const {
  const double count = std::inner_product(counts_.begin(), counts_.end(), weights.begin(), 0.0);
  if (count == 0) return std::nullopt;
  return std::inner_product(sums_.begin(), sums_.end(), weights.begin(), 0.0) / count;
}

}  // namespace rollmark
