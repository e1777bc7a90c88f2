#include "metrics/drawn.h"

#include "metrics/advantages.h"

namespace rollmark {

int stands_for(const Trajectory& trajectory) {
  return trajectory.draw ? trajectory.draw->stands_for : 1;
}

bool is_unbiased(const Trajectory& trajectory) {
  return !trajectory.draw || trajectory.draw->number < trajectory.draw->first_round;
}

int drawn_with(bool verdict, std::span<const Trajectory> group) {
  int count = 0;
  for (const Trajectory& one : group) count += one.correct() == verdict ? stands_for(one) : 0;
  return count;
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
