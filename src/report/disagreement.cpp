#include "report/disagreement.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace rollmark {
namespace {

constexpr std::size_t most_rows = 20;
/// Two rewards that differ only in scale are this far apart at most, by rounding.
constexpr double least_gap = 1e-6;

double mean_of(const RewardColumn& column, int power) {
  double sum = 0;
  double count = 0;
  for (const double value : column) {
    if (std::isnan(value)) continue;
    sum += std::pow(value, power);
    ++count;
  }
  return sum / count;
}

void standardise(RewardColumn& column, bool are_margins) {
  const double centre = are_margins ? 0 : mean_of(column, 1);
  for (double& value : column) value -= centre;
  const double scale = std::sqrt(mean_of(column, 2));
  // Equal values differ from their mean by rounding alone.
  const bool varies = scale > least_gap * std::abs(centre);
  for (double& value : column) value = varies ? value / scale : value * 0;
}

struct Gap {
  /// One column is above its centre, and another below.
  bool are_opposed;
  /// NaN if no column has the row.
  double size;

  auto operator<=>(const Gap&) const = default;
};

Gap gap_at(const std::vector<RewardColumn>& columns, std::size_t row) {
  double least = NAN;
  double most = NAN;
  for (const RewardColumn& column : columns) {
    least = std::fmin(least, column[row]);
    most = std::fmax(most, column[row]);
  }
  return {least < 0 && most > 0, most - least};
}

}  // namespace

std::vector<std::size_t> most_disputed(std::vector<RewardColumn> columns, bool are_margins) {
  if (columns.size() < 2) return {};
  for (RewardColumn& column : columns) standardise(column, are_margins);
  std::vector<Gap> gaps;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    if (gaps.emplace_back(gap_at(columns, row)).size > least_gap) rows.push_back(row);
  }
  std::ranges::sort(rows, [&gaps](std::size_t one, std::size_t other) {
    return std::tie(gaps[other], one) < std::tie(gaps[one], other);
  });
  rows.resize(std::min(rows.size(), most_rows));
  return rows;
}

}  // namespace rollmark
