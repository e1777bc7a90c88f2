#include "strategy/adaptive.h"

#include <algorithm>
#include <map>

#include "strategy/kinds.h"
#include "strategy/rounds.h"

namespace rollmark {
namespace {

enum class Outcome { right, wrong, failed, unjudged };

Outcome outcome_of(const Trajectory& trajectory) {
  if (trajectory.failed()) return Outcome::failed;
  const std::optional<bool> correct = trajectory.correct();
  if (!correct) return Outcome::unjudged;
  return *correct ? Outcome::right : Outcome::wrong;
}

/// The places of each outcome's rollouts, in the order in which they were drawn.
using ByOutcome = std::map<Outcome, std::vector<int>>;

/// How many of each outcome are kept. Right and wrong take turns. One failure is kept before the
/// second of either, so that it is reported and the group is made again.
std::map<Outcome, int> shares_of(const ByOutcome& drawn, int room) {
  using enum Outcome;
  std::map<Outcome, int> shares;
  const auto take = [&](Outcome outcome) {
    const auto found = drawn.find(outcome);
    if (room == 0 || found == drawn.end() || shares[outcome] == std::ssize(found->second))
      return false;
    ++shares[outcome];
    --room;
    return true;
  };
  for (const Outcome outcome : {right, wrong, failed}) take(outcome);
  for (bool has_taken = true; has_taken;) {
    has_taken = take(right);
    has_taken |= take(wrong);
  }
  while (take(unjudged) || take(failed)) {
  }
  return shares;
}

/// Keeps the earliest of each outcome, and shares the others out among them.
std::vector<Trajectory> balanced(std::vector<Trajectory> all, const ByOutcome& drawn, int size) {
  std::vector<Trajectory> kept;
  for (const auto& [outcome, share] : shares_of(drawn, size)) {
    const std::vector<int>& places = drawn.at(outcome);
    const int count = static_cast<int>(places.size());
    for (int i = 0; i < share; ++i) {
      kept.push_back(std::move(all[places[i]]));
      kept.back().draw.value().stands_for = count / share + (i < count % share ? 1 : 0);
    }
  }
  std::ranges::sort(kept, {}, &Trajectory::sample);
  for (int sample = 0; sample < std::ssize(kept); ++sample) kept[sample].sample = sample;
  return kept;
}

}  // namespace

RolloutGroup adaptive_group(const Task& task) {
  const int n = task.config.n;
  const int most = most_draws(task.config);
  Rounds rounds(task);
  ByOutcome drawn;
  for (bool goes_on = true; goes_on;) {
    bool has_verdict = false;
    for (const Trajectory& one : rounds.draw(std::min(n, most - rounds.count()))) {
      const Outcome outcome = outcome_of(one);
      drawn[outcome].push_back(one.sample);
      has_verdict |= outcome == Outcome::right || outcome == Outcome::wrong;
    }
    const bool is_mixed = drawn.contains(Outcome::right) && drawn.contains(Outcome::wrong);
    goes_on = has_verdict && !is_mixed && rounds.count() < most;
  }
  RolloutGroup group = std::move(rounds).finish();
  group.trajectories = balanced(std::move(group.trajectories), drawn, n);
  return group;
}

}  // namespace rollmark
