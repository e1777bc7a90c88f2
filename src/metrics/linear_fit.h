#pragma once

#include <span>
#include <stop_token>
#include <vector>

namespace rollmark {

struct Example {
  std::vector<float> features;
  bool label;
};

struct LinearModel {
  std::vector<double> weights;
  double bias = 0;

  double operator()(std::span<const float> features) const;
};

/// Logistic regression. It minimises the mean log loss plus `penalty` / 2 times the squared weights
/// of the standardised features. Without a bias it is Bradley-Terry's model on differences.
LinearModel fit_logistic(std::span<const Example* const> examples, double penalty, bool has_bias,
                         const std::stop_token& stop);

double mean_log_loss(const LinearModel& model, std::span<const Example* const> examples);

}  // namespace rollmark
