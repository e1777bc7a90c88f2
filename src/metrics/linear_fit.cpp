// L-BFGS, since a model's state may have thousands of dimensions.
#include "metrics/linear_fit.h"

#include <cmath>
#include <deque>
#include <numeric>

#include "base/fail.h"
#include "metrics/logistic.h"

namespace rollmark {
namespace {

using Vector = std::vector<double>;

constexpr int most_rounds = 500;
constexpr std::size_t history_size = 20;
constexpr double flat_enough = 1e-5;

double dot(const Vector& first, const Vector& second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
}

Vector plus(Vector base, double factor, const Vector& more) {
  for (std::size_t i = 0; i < base.size(); ++i) base[i] += factor * more[i];
  return base;
}

double log_loss(double logit_value, bool label) {
  const double margin = label ? logit_value : -logit_value;
  return std::max(-margin, 0.0) + std::log1p(std::exp(-std::abs(margin)));
}

/// The weights of the standardised features and then the bias, with the objective there.
struct Point {
  Vector place;
  double loss = 0;
  Vector slope{};
};

class Objective {
 public:
  Objective(std::span<const Example* const> examples, double penalty, bool has_bias)
      : examples_(examples),
        penalty_(penalty),
        has_bias_(has_bias),
        means_(examples[0]->features.size()),
        scales_(means_.size()) {
    const auto count = static_cast<double>(examples.size());
    for (const Example* example : examples) {
      for (std::size_t i = 0; has_bias && i < size(); ++i)
        means_[i] += example->features[i] / count;
    }
    for (const Example* example : examples) {
      for (std::size_t i = 0; i < size(); ++i)
        scales_[i] += std::pow(example->features[i] - means_[i], 2);
    }
    for (double& scale : scales_) scale = scale > 1e-12 * count ? 1 / std::sqrt(scale / count) : 0;
  }

  std::size_t size() const { return means_.size(); }

  LinearModel model_at(const Vector& place) const {
    LinearModel model{.weights = scales_};
    for (std::size_t i = 0; i < size(); ++i) model.weights[i] *= place[i];
    model.bias = place.back() - dot(model.weights, means_);
    return model;
  }

  Point at(Vector place) const {
    const LinearModel model = model_at(place);
    const auto count = static_cast<double>(examples_.size());
    Point point{.place = std::move(place), .slope = Vector(size() + 1)};
    double total_error = 0;
    for (const Example* example : examples_) {
      const double value = model(example->features);
      const double error = (sigmoid(value) - (example->label ? 1 : 0)) / count;
      point.loss += log_loss(value, example->label) / count;
      total_error += error;
      for (std::size_t i = 0; i < size(); ++i) point.slope[i] += error * example->features[i];
    }
    for (std::size_t i = 0; i < size(); ++i) {
      point.loss += penalty_ / 2 * point.place[i] * point.place[i];
      point.slope[i] =
          (point.slope[i] - total_error * means_[i]) * scales_[i] + penalty_ * point.place[i];
    }
    point.slope.back() = has_bias_ ? total_error : 0;
    return point;
  }

 private:
  std::span<const Example* const> examples_;
  double penalty_;
  bool has_bias_;
  Vector means_;
  Vector scales_;
};

struct Move {
  Vector step;
  Vector change;
};

/// The slope, times the inverse curvature that the last moves suggest.
Vector direction_of(Vector slope, const std::deque<Move>& moves) {
  Vector factors;
  for (auto move = moves.rbegin(); move != moves.rend(); ++move) {
    factors.push_back(dot(move->step, slope) / dot(move->step, move->change));
    slope = plus(std::move(slope), -factors.back(), move->change);
  }
  if (moves.empty()) return slope;
  const Move& last = moves.back();
  slope = plus(Vector(slope.size()), dot(last.step, last.change) / dot(last.change, last.change),
               slope);
  for (const Move& move : moves) {
    const double back = dot(move.change, slope) / dot(move.step, move.change);
    slope = plus(std::move(slope), factors.back() - back, move.step);
    factors.pop_back();
  }
  return slope;
}

Point line_search(const Objective& objective, const Point& from, const Vector& direction) {
  double length = 1;
  for (int halvings = 0; halvings < 40; ++halvings) {
    Point next = objective.at(plus(from.place, -length, direction));
    if (next.loss <= from.loss - 1e-4 * length * dot(from.slope, direction)) return next;
    length /= 2;
  }
  return from;
}

}  // namespace

double LinearModel::operator()(std::span<const float> features) const {
  return std::transform_reduce(weights.begin(), weights.end(), features.begin(), bias);
}

LinearModel fit_logistic(std::span<const Example* const> examples, double penalty, bool has_bias,
                         const std::stop_token& stop) {
  const Objective objective(examples, penalty, has_bias);
  Point point = objective.at(Vector(objective.size() + 1));
  std::deque<Move> moves;
  for (int round = 0; round < most_rounds; ++round) {
    throw_if_stopped(stop);
    if (std::sqrt(dot(point.slope, point.slope)) < flat_enough) break;
    Point next = line_search(objective, point, direction_of(point.slope, moves));
    moves.push_back({plus(next.place, -1, point.place), plus(next.slope, -1, point.slope)});
    if (dot(moves.back().step, moves.back().change) <= 0) break;
    if (moves.size() > history_size) moves.pop_front();
    point = std::move(next);
  }
  return objective.model_at(point.place);
}

double mean_log_loss(const LinearModel& model, std::span<const Example* const> examples) {
  double sum = 0;
  for (const Example* example : examples) sum += log_loss(model(example->features), example->label);
  return sum / static_cast<double>(examples.size());
}

}  // namespace rollmark
