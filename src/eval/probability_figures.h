// How well predictions separate the labels, and whether their probabilities hold.
#pragma once

#include "eval/figures.h"
#include "eval/predictions.h"
#include "rollmark/config.h"

namespace rollmark {

/// The chance that a true label is ranked above a false one. A tie counts half.
Statistic auroc(std::vector<Prediction> predictions);

/// A probability from the threshold up says "right".
UnitMean accuracy_at(std::span<const Prediction> predictions, std::size_t prompts,
                     double threshold);

/// The Brier score, and the three calibration errors with both kinds of bins.
void add_calibration_figures(std::span<const Prediction> predictions, int bins, Figures& figures);

/// For each uniform bin that is not empty: its count, mean probability and share of true labels.
Json reliability(std::span<const Prediction> predictions, int bins);

/// Fitted on the sample's first half of the prompts.
std::optional<Calibrator> fit_on_half(const Sample& sample, const Predictions& predictions,
                                      CalibrationMethod method);

/// The errors on the other half: as the reward stands, and under each method.
Json compare_calibrations(const Sample& sample, const Predictions& predictions, int bins,
                          std::uint64_t seed);

}  // namespace rollmark
