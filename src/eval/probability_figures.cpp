#include "eval/probability_figures.h"

#include <algorithm>

#include "metrics/auroc.h"
#include "metrics/calibration_error.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

/// Predictions in their bins, whose edges stay those of the whole sample under any weights.
class Binned {
 public:
  Binned(std::span<const Prediction> predictions, int bins, Binning binning) : bins_(bins) {
    if (predictions.empty()) return;
    std::vector<double> probabilities(predictions.size());
    std::ranges::transform(predictions, probabilities.begin(), &Prediction::probability);
    const std::vector<double> edges = bin_edges(std::move(probabilities), bins, binning);
    for (const Prediction& one : predictions) {
      entries_.push_back({one.probability, one.prompt,
                          static_cast<int>(bin_of(one.probability, edges)), one.label});
    }
  }

  /// With no weights, each counts once.
  std::vector<Bin> fill(Weights weights = {}) const {
    std::vector<Bin> bins(bins_);
    for (const Entry& entry : entries_) {
      bins[entry.bin].add(entry.probability, entry.label,
                          weights.empty() ? 1 : weights[entry.prompt]);
    }
    return bins;
  }

  std::optional<double> error(double CalibrationError::* kind, Weights weights = {}) const {
    const std::optional<CalibrationError> errors = calibration_error(fill(weights));
    return errors ? std::optional(*errors.*kind) : std::nullopt;
  }

 private:
  struct Entry {
    double probability;
    std::size_t prompt;
    int bin;
    bool label;
  };

  int bins_;
  std::vector<Entry> entries_;
};

/// Draws from the prompts for testing alone.
Json held_out_errors(std::vector<Prediction> predictions, const Sample& sample, int bins,
                     std::uint64_t seed) {
  for (Prediction& one : predictions) one.prompt -= sample.fitting_prompts();
  Figures figures(sample.prompts - sample.fitting_prompts(), seed);
  add_calibration_figures(predictions, bins, figures);
  return figures.to_json();
}

}  // namespace

Statistic auroc(std::vector<Prediction> predictions) {
  std::ranges::sort(predictions, {}, &Prediction::rank);
  return [predictions = std::move(predictions)](Weights weights) -> std::optional<double> {
    return auroc_of_sorted(predictions, [&](const Prediction& one) { return weights[one.prompt]; });
  };
}

UnitMean accuracy_at(std::span<const Prediction> predictions, std::size_t prompts,
                     double threshold) {
  UnitMean accuracy(prompts);
  for (const Prediction& one : predictions)
    accuracy.add(one.prompt, (one.probability >= threshold) == one.label ? 1 : 0);
  return accuracy;
}

void add_calibration_figures(std::span<const Prediction> predictions, int bins, Figures& figures) {
  UnitMean brier(figures.each_once().size());
  for (const Prediction& one : predictions) {
    const double miss = one.probability - (one.label ? 1 : 0);
    brier.add(one.prompt, miss * miss);
  }
  figures["predictions"] = predictions.size();
  figures.add("brier", brier);
  for (const Binning binning : {Binning::uniform, Binning::quantile}) {
    const std::string suffix = binning == Binning::quantile ? "_quantile" : "";
    const Binned binned(predictions, bins, binning);
    figures.add("ece" + suffix, [binned](Weights weights) {
      return binned.error(&CalibrationError::expected, weights);
    });
    figures["ace" + suffix] = number_or_null(binned.error(&CalibrationError::average));
    figures["mce" + suffix] = number_or_null(binned.error(&CalibrationError::max));
  }
}

Json reliability(std::span<const Prediction> predictions, int bins) {
  Json list = Json::array();
  for (const Bin& bin : Binned(predictions, bins, Binning::uniform).fill()) {
    if (bin.count == 0) continue;
    list.push_back({{"count", static_cast<std::int64_t>(bin.count)},
                    {"probability", bin.probability_sum / bin.count},
                    {"share_true", bin.label_sum / bin.count}});
  }
  return list;
}

std::optional<Calibrator> fit_on_half(const Sample& sample, const Predictions& predictions,
                                      CalibrationMethod method) {
  std::vector<LabelledMargin> points;
  for (const Prediction& one : predictions.all) {
    if (sample.is_for_fitting(one.prompt) && !one.stays_zero)
      points.push_back({one.margin, one.label});
  }
  std::optional<Calibrator> fitted = fit_calibrator(std::move(points), method);
  if (!fitted) return std::nullopt;
  fitted->input = predictions.form.input;
  fitted->takes_logit = predictions.form.takes_logit;
  fitted->centre = predictions.form.centre;
  return fitted;
}

Json compare_calibrations(const Sample& sample, const Predictions& predictions, int bins,
                          std::uint64_t seed) {
  std::vector<Prediction> testing = predictions.all;
  std::erase_if(testing, [&](const Prediction& one) { return sample.is_for_fitting(one.prompt); });
  Json result = {{"none", held_out_errors(testing, sample, bins, seed)}};
  using enum CalibrationMethod;
  for (const CalibrationMethod method : {temperature, platt, isotonic}) {
    Json& entry = result[name_of(method)];
    const std::optional<Calibrator> fitted = fit_on_half(sample, predictions, method);
    if (!fitted) continue;
    for (Prediction& one : testing)
      one.probability = one.stays_zero ? 0 : fitted->of_margin(one.margin);
    entry = held_out_errors(testing, sample, bins, seed);
    if (method != isotonic) entry.update({{"scale", fitted->scale}, {"offset", fitted->offset}});
  }
  return result;
}

}  // namespace rollmark
