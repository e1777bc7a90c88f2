#include "metrics/drawn.h"

#include <algorithm>

#include "metrics/advantages.h"

namespace rollmark {
namespace {

int stands_for(const Trajectory& trajectory) {
  return trajectory.draw ? trajectory.draw->stands_for : 1;
}

}  // namespace

bool is_unbiased(const Trajectory& trajectory) {
  return !trajectory.draw || trajectory.draw->number < trajectory.draw->first_round;
}

int count_verdicts(bool verdict, std::span<const Trajectory> group) {
  return static_cast<int>(std::ranges::count_if(group, [verdict](const Trajectory& one) {
    return one.correct() == verdict && (!one.draw || one.draw->number == 0);
  }));
}

void add_advantages(const RunConfig& config, std::span<Trajectory> group) {
  std::vector<std::optional<double>> rewards;
  for (const Trajectory& one : group) rewards.insert(rewards.end(), stands_for(one), one.reward);
  const auto values = advantages(rewards, config.advantage, config.advantage_epsilon);
  std::size_t place = 0;
  for (Trajectory& one : group) {
    one.advantage = values[place];
    place += stands_for(one);
  }
}

}  // namespace rollmark
