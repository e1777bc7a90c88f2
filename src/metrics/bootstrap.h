#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace rollmark {

/// How often each unit, such as a prompt, is in a sample.
using Weights = std::span<const double>;

/// A figure of a sample. Unset where there is nothing to measure.
using Statistic = std::function<std::optional<double>(Weights)>;

struct Interval {
  double low;
  double high;
};

/// For each statistic, the middle 95% of its values over 1,000 samples of the units, drawn with
/// replacement. Unset for a figure that rests on fewer than about five units.
std::vector<std::optional<Interval>> bootstrap(std::span<const Statistic> statistics,
                                               std::size_t units, std::uint64_t seed);

/// A mean whose terms belong to units.
class UnitMean {
 public:
  explicit UnitMean(std::size_t units) : sums_(units), counts_(units) {}

  void add(std::size_t unit, double value);
  std::optional<double> operator()(Weights weights) const;

 private:
  std::vector<double> sums_;
  std::vector<double> counts_;
};

}  // namespace rollmark
