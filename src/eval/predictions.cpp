#include "eval/predictions.h"

#include <algorithm>

#include "base/seeds.h"
#include "metrics/logistic.h"

namespace rollmark {
namespace {

/// All pairs of 32 responses. Of more, a sample keeps time and memory linear in the data.
constexpr double most_pairs_in_row = 496;

void add_pair(const MarkedRow& row, std::size_t a, std::size_t b, const RewardScale& scale,
              Predictions& into) {
  const double difference = row.raw[a] - row.raw[b];
  const double margin = scale.compares ? logit((1 + difference) / 2) : difference;
  double probability = sigmoid(margin);
  if (scale.calibrator) {
    const bool maps_pairs =
        scale.compares || scale.calibrator->input == Calibrator::Input::differences;
    probability = maps_pairs ? scale.calibrator->of_margin(margin)
                             : sigmoid(logit(row.values[a]) - logit(row.values[b]));
  }
  const std::vector<double>& labels = row.labels->labels;
  into.all.push_back({.rank = scale.calibrator ? probability : margin,
                      .probability = probability,
                      .margin = margin,
                      .label = labels[a] > labels[b],
                      .prompt = row.prompt});
}

double median_for_fitting(const Sample& sample) {
  std::vector<double> scores;
  for (const MarkedRow& row : sample.rows) {
    if (sample.is_for_fitting(row.prompt))
      scores.insert(scores.end(), row.raw.begin(), row.raw.end());
  }
  std::ranges::sort(scores);
  return scores.empty() ? 0 : scores[scores.size() / 2];
}

}  // namespace

Predictions predict_pairs(const Sample& sample, const RewardScale& scale) {
  Predictions result{.all = {},
                     .form = {.input = Calibrator::Input::comparisons, .takes_logit = true}};
  if (!scale.compares)
    result.form = {.input = Calibrator::Input::differences, .centre = median_for_fitting(sample)};
  for (const MarkedRow& row : sample.rows) {
    const std::vector<double>& labels = row.labels->labels;
    const std::size_t count = labels.size();
    const double share = 2 * most_pairs_in_row / static_cast<double>(count * (count - 1));
    for (std::size_t a = 0; a < count; ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (labels[a] == labels[b] || uniform_at(row.labels->prompt_key, a * count + b) >= share)
          continue;
        add_pair(row, a, b, scale, result);
        add_pair(row, b, a, scale, result);
      }
    }
  }
  return result;
}

Predictions predict_outcomes(const Sample& sample, const RewardScale& scale) {
  Predictions result{.all = {}, .form = {.takes_logit = scale.is_probability}};
  for (const MarkedRow& row : sample.rows) {
    const double value = row.values[0];
    result.all.push_back(
        {.rank = value,
         .probability = scale.is_probability || scale.calibrator ? value : sigmoid(value),
         .margin = scale.is_probability ? logit(row.raw[0]) : row.raw[0],
         .label = row.labels->labels[0] == 1,
         .prompt = row.prompt,
         .stays_zero = row.is_ungraded});
  }
  return result;
}

Predictions predict_steps(const Sample& sample) {
  Predictions result{.all = {}, .form = {.input = Calibrator::Input::steps, .takes_logit = true}};
  for (const MarkedRow& row : sample.rows) {
    const std::vector<bool>& right = row.labels->steps_right;
    for (std::size_t i = 0; i < std::min(right.size(), row.steps.size()); ++i) {
      const double score = row.steps[i];
      result.all.push_back({.rank = score,
                            .probability = score,
                            .margin = logit(score),
                            .label = right[i],
                            .prompt = row.prompt});
    }
  }
  return result;
}

}  // namespace rollmark
