#include <algorithm>

#include "metrics/calibrator.h"
#include "metrics/logistic.h"

namespace rollmark {
namespace {

using Points = std::span<const LabelledMargin>;

/// The loss is convex in the scale, so its slope has one zero.
void fit_temperature(Points points, Calibrator& result) {
  double low = -10;
  double high = 10;
  for (int round = 0; round < 60; ++round) {
    const double log_scale = (low + high) / 2;
    result.scale = std::exp(log_scale);
    double slope = 0;
    for (const auto& [margin, label] : points) {
      const double signed_margin = label ? margin : -margin;
      slope -= signed_margin * sigmoid(-result.scale * signed_margin);
    }
    if (slope == 0) return;
    (slope > 0 ? high : low) = log_scale;
  }
}

/// Logistic regression on Platt's targets, which lie a little inside 0 and 1.
class PlattFit {
 public:
  PlattFit(Points points, double positives)
      : points_(points),
        high_((positives + 1) / (positives + 2)),
        low_(1 / (static_cast<double>(points.size()) - positives + 2)) {}

  /// Newton's method, with each step halved until it helps.
  void run(Calibrator& result) const {
    Line line;
    for (int round = 0; round < 100; ++round) {
      const Line step = newton_step(line);
      const double before = loss(line);
      double share = 1;
      const auto moved = [&] {
        return Line{line.scale - share * step.scale, line.offset - share * step.offset};
      };
      while (share > smallest_share && !(loss(moved()) < before)) share /= 2;
      if (share <= smallest_share) break;
      line = moved();
    }
    result.scale = line.scale;
    result.offset = line.offset;
  }

 private:
  struct Line {
    double scale = 0;
    double offset = 0;
  };

  static constexpr double smallest_share = 1e-6;
  /// Keeps the step finite where all margins are equal.
  static constexpr double ridge = 1e-9;

  double loss(Line line) const {
    double sum = 0;
    for (const auto& [margin, label] : points_) {
      const double z = line.scale * margin + line.offset;
      sum += std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z))) - (label ? high_ : low_) * z;
    }
    return sum;
  }

  Line newton_step(Line line) const {
    Line slope;
    double scale_curve = ridge;
    double offset_curve = ridge;
    double cross_curve = 0;
    for (const auto& [margin, label] : points_) {
      const double probability = sigmoid(line.scale * margin + line.offset);
      const double miss = probability - (label ? high_ : low_);
      const double curve = probability * (1 - probability);
      slope.scale += miss * margin;
      slope.offset += miss;
      scale_curve += curve * margin * margin;
      cross_curve += curve * margin;
      offset_curve += curve;
    }
    const double determinant = scale_curve * offset_curve - cross_curve * cross_curve;
    return {.scale = (offset_curve * slope.scale - cross_curve * slope.offset) / determinant,
            .offset = (scale_curve * slope.offset - cross_curve * slope.scale) / determinant};
  }

  Points points_;
  double high_;
  double low_;
};

/// Neighbouring points that share one probability.
struct Block {
  double first;
  double last;
  double positives = 0;
  double count = 0;

  double mean() const { return positives / count; }
};

/// Pools adjacent violators. The points are sorted.
void fit_isotonic(Points points, Calibrator& result) {
  std::vector<Block> blocks;
  for (auto point = points.begin(); point != points.end();) {
    Block block{.first = point->margin, .last = point->margin};
    for (; point != points.end() && point->margin == block.first; ++point) {
      block.positives += point->label ? 1 : 0;
      ++block.count;
    }
    for (; !blocks.empty() && blocks.back().mean() >= block.mean(); blocks.pop_back()) {
      block.first = blocks.back().first;
      block.positives += blocks.back().positives;
      block.count += blocks.back().count;
    }
    blocks.push_back(block);
  }
  for (const Block& block : blocks) {
    result.x.push_back(block.first);
    if (block.last > block.first) result.x.push_back(block.last);
    result.y.resize(result.x.size(), block.mean());
  }
}

}  // namespace

std::optional<Calibrator> fit_calibrator(std::vector<LabelledMargin> points,
                                         CalibrationMethod method) {
  const auto positives = std::ranges::count(points, true, &LabelledMargin::label);
  if (positives == 0 || positives == std::ssize(points)) return std::nullopt;
  std::ranges::sort(
      points, {}, [](const LabelledMargin& point) { return std::pair(point.margin, point.label); });
  Calibrator result{.method = method};
  if (method == CalibrationMethod::temperature) fit_temperature(points, result);
  if (method == CalibrationMethod::platt)
    PlattFit(points, static_cast<double>(positives)).run(result);
  if (method == CalibrationMethod::isotonic) fit_isotonic(points, result);
  return result;
}

}  // namespace rollmark
