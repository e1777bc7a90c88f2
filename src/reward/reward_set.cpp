#include "reward/reward_set.h"

#include <algorithm>

#include "core/fail.h"
#include "reward/math_reward.h"

namespace rollmark {
namespace {

std::unique_ptr<Reward> make_reward(RewardSpec& spec) {
  if (spec.kind == "math") return make_math_reward(spec);
  fail(ErrorCode::usage, "there is no reward of the kind \"{}\". The kinds are: math.", spec.kind);
}

std::vector<Score> scores_or_errors(const Reward& reward, const Problem& problem,
                                    const std::vector<const Trajectory*>& trajectories) {
  try {
    return reward.score(problem, trajectories);
  } catch (const std::exception& error) {
    if (is_cancellation(error)) throw;
    const Score failure{.status = ScoreStatus::error, .reason = error.what()};
    return {trajectories.size(), failure};
  }
}

}  // namespace

RewardSet::RewardSet(const std::vector<std::string>& specs) {
  for (const std::string& text : specs) {
    if (text != "none") at_place("--reward " + text, [&] { add(text); });
  }
}

void RewardSet::add(const std::string& text) {
  RewardSpec spec(text);
  auto reward = make_reward(spec);
  if (!spec.settings.empty()) {
    fail(ErrorCode::usage, "this reward has no setting \"{}\". docs/rewards.md lists them.",
         spec.settings.begin()->first);
  }
  if (std::ranges::find(parts_, spec.name, &Part::name) != parts_.end()) {
    fail(ErrorCode::usage, "two rewards are named \"{}\". Give one another with name=.", spec.name);
  }
  parts_.push_back(
      {.kind = spec.kind, .name = spec.name, .weight = spec.weight, .reward = std::move(reward)});
}

void RewardSet::score(const Problem& problem, std::span<Trajectory> trajectories) const {
  std::vector<Trajectory*> generated;
  for (Trajectory& trajectory : trajectories) {
    trajectory.scores.clear();
    trajectory.reward.reset();
    if (trajectory.finish_reason != FinishReason::error) generated.push_back(&trajectory);
  }
  for (const Part& part : parts_) {
    auto scores = scores_or_errors(*part.reward, problem, {generated.begin(), generated.end()});
    for (std::size_t i = 0; i < generated.size(); ++i) {
      scores[i].name = part.name;
      generated[i]->scores.push_back(std::move(scores[i]));
    }
  }
  for (Trajectory* trajectory : generated) trajectory->reward = total(trajectory->scores);
}

std::vector<Score> RewardSet::errors(const std::string& reason) const {
  std::vector<Score> scores;
  scores.reserve(parts_.size());
  for (const Part& part : parts_) {
    scores.push_back({.name = part.name, .status = ScoreStatus::error, .reason = reason});
  }
  return scores;
}

std::optional<double> RewardSet::total(const std::vector<Score>& scores) const {
  if (parts_.empty()) return std::nullopt;
  double sum = 0;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const std::optional<double>& value = scores[i].value;
    if (!value) return std::nullopt;
    sum += parts_[i].weight * *value;
  }
  return sum;
}

std::optional<std::string> RewardSet::verifier() const {
  const auto part = std::ranges::find(parts_, "math", &Part::kind);
  if (part == parts_.end()) return std::nullopt;
  return part->name;
}

}  // namespace rollmark
