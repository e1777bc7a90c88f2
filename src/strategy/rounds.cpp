#include "strategy/rounds.h"

#include <numeric>

#include "metrics/drawn.h"
#include "rollout/conversation_state.h"
#include "strategy/sample.h"

namespace rollmark {

std::span<const Trajectory> Rounds::draw(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), this->count());
  if (first_round_ == 0) first_round_ = count;
  for (Trajectory& one : task_.score(sample(task_, numbers, lease_.get_token()))) {
    one.draw = {.number = one.sample, .first_round = first_round_};
    group_.policy += cost_of(one);
    group_.trajectories.push_back(std::move(one));
  }
  return std::span(group_.trajectories).last(count);
}

RolloutGroup Rounds::finish() && {
  add_advantages(task_.config, group_.trajectories);
  group_.drawn = count();
  group_.is_scored = true;
  return std::move(group_);
}

}  // namespace rollmark
