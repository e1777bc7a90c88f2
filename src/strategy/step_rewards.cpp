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

}  // namespace rollmark
