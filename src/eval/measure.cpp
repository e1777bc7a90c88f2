#include "eval/measure.h"

#include <algorithm>

#include "base/fail.h"
#include "eval/length_bias.h"
#include "eval/probability_figures.h"
#include "eval/process_bench.h"
#include "eval/ranking.h"
#include "eval/reward_bench.h"

namespace rollmark {
namespace {

LabelLayout layout_of(const Marks& marks) { return marks.rows[0].labels->layout; }

bool is_by_step(const Marks& marks) {
  return layout_of(marks) == LabelLayout::steps && marks.has_steps;
}

/// What is calibrated: the finest thing that both the labels and the reward speak of.
Predictions predictions_of(const Marks& marks, const Sample& sample) {
  if (layout_of(marks) == LabelLayout::preferences) return predict_pairs(sample, marks.scale);
  return is_by_step(marks) ? predict_steps(sample) : predict_outcomes(sample, marks.scale);
}

Json figures_of(const Marks& marks, const Sample& sample, const EvalOptions& options,
                std::uint64_t seed) {
  Figures figures(sample.prompts, seed);
  const Predictions predictions = predictions_of(marks, sample);
  figures["rows"] = sample.rows.size();
  if (layout_of(marks) == LabelLayout::preferences) {
    add_pair_figures(sample, figures);
    figures.add("auroc", auroc(predictions.all));
  } else {
    if (layout_of(marks) == LabelLayout::steps)
      add_process_figures(sample, options.threshold, figures);
    const Predictions outcomes = predict_outcomes(sample, marks.scale);
    if (!marks.scale.is_rank)
      figures.add("accuracy", accuracy_at(outcomes.all, sample.prompts, options.threshold));
    figures.add("auroc", auroc(outcomes.all));
    if (is_by_step(marks)) figures.add("step_auroc", auroc(predictions.all));
  }
  add_length_figures(sample, figures);
  add_best_of_k(sample, figures);
  if (!marks.scale.is_rank) add_calibration_figures(predictions.all, options.bins, figures);
  return figures.to_json();
}

Subsets subsets_of(const Marks& marks, std::uint64_t seed) {
  std::map<std::string, std::vector<MarkedRow>> rows;
  for (const MarkedRow& row : marks.rows) rows[row.labels->subset].push_back(row);
  Subsets subsets;
  for (auto& [name, some] : rows) subsets.try_emplace(name, std::move(some), seed);
  return subsets;
}

void add_reward_bench(const Marks& marks, const Subsets& subsets, Json& result) {
  if (layout_of(marks) != LabelLayout::preferences) return;
  const auto has_list = [](const MarkedRow& row) { return row.labels->has_chosen_list; };
  if (std::ranges::all_of(marks.rows, has_list)) {
    result["rewardbench2"] = reward_bench_2(subsets);
  } else if (const Json scores = reward_bench_1(subsets); !scores.is_null()) {
    result["rewardbench"] = scores;
  }
}

}  // namespace

Json measure(const Marks& marks, const EvalOptions& options, std::uint64_t seed,
             const std::stop_token& stop) {
  const Sample sample(marks.rows, seed);
  Json result = {{"failed", marks.rows.size() - sample.rows.size()}};
  result.update(figures_of(marks, sample, options, seed));
  throw_if_stopped(stop);
  if (!marks.scale.is_rank) {
    const Predictions predictions = predictions_of(marks, sample);
    result["reliability"] = reliability(predictions.all, options.bins);
    result["calibration"] = compare_calibrations(sample, predictions, options.bins, seed);
  }
  const Subsets subsets = subsets_of(marks, seed);
  add_reward_bench(marks, subsets, result);
  for (const auto& [name, subset] : subsets) {
    throw_if_stopped(stop);
    if (!name.empty()) result["subsets"][name] = figures_of(marks, subset, options, seed);
  }
  return result;
}

std::optional<Calibrator> fitted_calibration(const Marks& marks, CalibrationMethod method,
                                             std::uint64_t seed) {
  const Sample sample(marks.rows, seed);
  return fit_on_half(sample, predictions_of(marks, sample), method);
}

}  // namespace rollmark
