#pragma once

#include <optional>
#include <span>
#include <vector>

#include "metrics/calibrator.h"
#include "rollout/labels.h"

namespace rollmark {

/// A labelled row, with what one reward gave it.
struct MarkedRow {
  const RowLabels* labels;
  /// One for each response. Empty if the reward failed on any of them.
  std::vector<double> values{};
  /// The same before any calibration.
  std::vector<double> raw{};
  std::vector<double> steps{};
  /// Its only response has the status `no_answer` or `undecided`.
  bool is_ungraded = false;
  /// The number of its prompt among those being measured, from 0.
  std::size_t prompt = 0;
};

/// What a reward's values mean.
struct RewardScale {
  bool is_probability = false;
  /// A value is the share of comparisons won.
  bool compares = false;
  std::optional<Calibrator> calibrator{};
  /// Only the order of its values means anything, so it has no calibration.
  bool is_rank = false;
};

/// Rows that were scored, and the number of their prompts.
struct Sample {
  /// Leaves out the rows that failed, and numbers the prompts in an order that depends on the seed
  /// and not on the order of the rows.
  Sample(std::vector<MarkedRow> all, std::uint64_t seed);

  /// The first half of the prompts is for fitting, and the second for testing what was fitted.
  std::size_t fitting_prompts() const { return (prompts + 1) / 2; }
  bool is_for_fitting(std::size_t prompt) const { return prompt < fitting_prompts(); }

  std::vector<MarkedRow> rows;
  std::size_t prompts = 0;
};

}  // namespace rollmark
