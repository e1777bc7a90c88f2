// A reward's scores as predictions of yes-or-no labels.
#pragma once

#include <vector>

#include "eval/marked_row.h"

namespace rollmark {

struct Prediction {
  /// Orders the predictions, also where probabilities have rounded to 0 or 1.
  double rank;
  double probability;
  /// What a calibration is fitted to: log-odds, or a difference of scores.
  double margin;
  bool label;
  std::size_t prompt;
  /// No calibration changes it.
  bool stays_zero = false;
};

struct Predictions {
  std::vector<Prediction> all;
  /// Says how a score becomes a margin. It has no fitted map yet.
  Calibrator form{};
};

/// That one response of a pair is the better, for each pair in both orders.
Predictions predict_pairs(const Sample& sample, const RewardScale& scale);
/// That a row's one response is right.
Predictions predict_outcomes(const Sample& sample, const RewardScale& scale);
/// That a labelled step is right.
Predictions predict_steps(const Sample& sample);

}  // namespace rollmark
