#pragma once

#include <optional>
#include <span>
#include <vector>

namespace rollmark {

enum class Binning { uniform, quantile };

struct Bin {
  double count = 0;
  double probability_sum = 0;
  double label_sum = 0;

  void add(double probability, bool label, double weight = 1);
};

/// A bin's gap is the distance between its mean probability and its share of true labels.
struct CalibrationError {
  /// The mean gap, with bins weighted by their size.
  double expected = 0;
  /// The plain mean over the bins that are not empty.
  double average = 0;
  double max = 0;
};

/// The count + 1 edges, rounded as NumPy rounds them. Quantiles need at least one probability.
std::vector<double> bin_edges(std::vector<double> probabilities, int count, Binning binning);

/// A probability on an edge goes to the lower bin.
std::size_t bin_of(double probability, std::span<const double> edges);

/// Unset if all bins are empty.
std::optional<CalibrationError> calibration_error(std::span<const Bin> bins);

}  // namespace rollmark
