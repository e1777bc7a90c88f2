#include "strategy/step_rewards.h"

#include "metrics/advantages.h"

namespace rollmark {
namespace {

struct Place {
  std::size_t row;
  int token;
};

}  // namespace

void place_step_rewards(RolloutGroup& group, AdvantageKind kind, double epsilon) {
  std::vector<Place> places;
  std::vector<std::optional<double>> rewards;
  for (std::size_t row = 0; row < group.marks.size(); ++row) {
    StepMarks& marks = group.marks[row];
    if (!marks.guide) continue;
    const Trajectory& trajectory = group.trajectories[row];
    const std::vector<int> mask = trajectory.sequence.loss_mask();
    int size = static_cast<int>(mask.size());
    marks.rewards.assign(size, 0);
    marks.advantages.assign(size, 0);
    const std::vector<double>& steps = marks.guide->steps;
    for (std::size_t step = 0; step + 1 < steps.size(); ++step) {
      places.push_back({row, trajectory.steps[step].end - 1});
      rewards.emplace_back(steps[step]);
    }
    // The last step also has whatever only ends the response. A tool's result is not trained.
    while (size > 1 && mask[size - 1] == 0) --size;
    places.push_back({row, size - 1});
    rewards.push_back(steps.empty() ? marks.guide->value : steps.back());
  }
  const auto values = advantages(rewards, kind, epsilon);
  for (std::size_t i = 0; i < places.size(); ++i) {
    StepMarks& marks = group.marks[places[i].row];
    marks.rewards[places[i].token] = static_cast<float>(rewards[i].value());
    marks.advantages[places[i].token] = static_cast<float>(values[i].value());
  }
  for (StepMarks& marks : group.marks) {
    double later = 0;
    for (auto token = marks.advantages.rbegin(); token != marks.advantages.rend(); ++token) {
      later += *token;
      *token = static_cast<float>(later);
    }
  }
}

void place_step_values(const Trajectory& rollout, std::vector<double> values, StepMarks& marks) {
  const std::vector<int> mask = rollout.sequence.loss_mask();
  // A response with no text has no step, but its end token has a result.
  values.resize(std::max<std::size_t>(values.size(), 2));
  values.back() = rollout.correct().value() ? 1 : 0;
  for (std::size_t step = 1; step <= rollout.steps.size(); ++step) {
    marks.labels.push_back(values[step] > 0);
    marks.soft_labels.emplace_back(values[step]);
  }
  marks.rewards.assign(mask.size(), 0);
  marks.advantages.assign(mask.size(), 0);
  std::size_t step = 0;
  std::size_t last_sampled = 0;
  for (int token = 0; token < std::ssize(mask); ++token) {
    while (step + 1 < rollout.steps.size() && token >= rollout.steps[step].end) ++step;
    if (mask[token] == 0) continue;
    marks.advantages[token] = static_cast<float>(values[step + 1] - values[step]);
    last_sampled = token;
  }
  marks.rewards.at(last_sampled) = static_cast<float>(values.back());
}

}  // namespace rollmark
