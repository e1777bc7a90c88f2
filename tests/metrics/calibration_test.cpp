#include "metrics/calibration_error.h"
#include "support/shared_rows.h"

namespace rollmark {
namespace {

void check_calibration(const Json& row) {
  const std::vector<double> probabilities = row["y_prob"];
  const Binning binning = row["strategy"] == "uniform" ? Binning::uniform : Binning::quantile;
  const std::vector<double> edges = bin_edges(probabilities, row["n_bins"], binning);
  std::vector<Bin> bins(row["n_bins"].get<int>());
  for (std::size_t i = 0; i < probabilities.size(); ++i) {
    bins[bin_of(probabilities[i], edges)].add(probabilities[i], row["y_true"][i] == 1);
  }
  EXPECT_EQ(edges, row["bin_edges"].get<std::vector<double>>());
  for (std::size_t i = 0; i < bins.size(); ++i)
    EXPECT_EQ(bins[i].count, row["bin_counts"][i].get<double>());
  const CalibrationError error = calibration_error(bins).value_or(CalibrationError{-1, -1, -1});
  EXPECT_NEAR(error.expected, row["expected_error"], 1e-12);
  EXPECT_NEAR(error.average, row["average_error"], 1e-12);
  EXPECT_NEAR(error.max, row["max_error"], 1e-12);
}

TEST(CalibrationError, IsThatOfThePublishedCode) {
  REQUIRE_SHARED_DATA();
  for (const Json& row : shared_rows("rewards/calibration_expected.jsonl", 26)) {
    SCOPED_TRACE(row["id"].get<std::string>());
    // The published three zeros stand for "nothing measured".
    if (row["y_prob"].empty()) {
      EXPECT_FALSE(calibration_error(std::vector<Bin>(row["n_bins"].get<int>())));
    } else {
      check_calibration(row);
    }
  }
}

}  // namespace
}  // namespace rollmark
