#include "run_folder/accuracy_builder.h"

#include <algorithm>
#include <ranges>

#include "metrics/drawn.h"
#include "metrics/logistic.h"
#include "reward/ballot.h"
#include "reward/reward_set.h"

namespace rollmark {

void AccuracyBuilder::Mean::add(double value) {
  sum += value;
  ++count;
}

std::optional<double> AccuracyBuilder::Mean::value() const {
  if (count == 0) return std::nullopt;
  return sum / count;
}

AccuracyBuilder::AccuracyBuilder(const Manifest& manifest)
    : verifiers_(RewardSet::verifiers(manifest.config)),
      has_guide_(manifest.layout().has_guide),
      guide_is_probability_(manifest.guide_is_probability),
      is_vote_(manifest.config.search.strategy == Strategy::vote),
      most_k_(manifest.layout().has_labels ? 1 : manifest.config.n) {
  const int n = manifest.config.n;
  for (int power = 1; power < 2 * n; power *= 2) ks_.push_back(std::min(power, n));
  rules_.resize(ks_.size());
}

std::vector<Ballot> AccuracyBuilder::ballots_of(const RolloutGroup& group) const {
  std::vector<Ballot> ballots;
  for (const Trajectory& trajectory : group.trajectories) {
    const std::optional<Ballot> cast = ballot_of(trajectory, verifiers_);
    if (!cast) continue;
    Ballot& ballot = ballots.emplace_back(*cast);
    ballot.is_unbiased = is_unbiased(trajectory);
    if (!has_guide_) continue;
    ballot.score = group.marks.at(trajectory.sample).guide.value().value.value();
    // Sums of unbounded scores would punish an answer for each vote below 0.
    ballot.weight = guide_is_probability_ ? ballot.score : sigmoid(ballot.score);
  }
  return ballots;
}

void AccuracyBuilder::add(const RolloutGroup& group, std::vector<Ballot> ballots) {
  ++counts_.problems;
  const int size = static_cast<int>(group.trajectories.size());
  most_k_ = std::max(most_k_, size);
  for (const Trajectory& trajectory : group.trajectories) {
    ++counts_.rollouts;
    counts_.failed += trajectory.failed() ? 1 : 0;
    if (trajectory.draw) first_round_ = std::min(first_round_, trajectory.draw->first_round);
  }
  add_rewards(group);
  if (is_vote_ && !ballots.empty())
    settled_vote_.add(choices(ballots, {&size, 1})[0].majority ? 1 : 0);
  std::erase_if(ballots, [](const Ballot& ballot) { return !ballot.is_unbiased; });
  if (!ballots.empty()) add_choices(ballots);
}

/// Where verdicts decided what was kept, each problem counts once, with its first round.
void AccuracyBuilder::add_rewards(const RolloutGroup& group) {
  Mean first_round;
  for (const Trajectory& one : group.trajectories) {
    if (one.reward && is_unbiased(one)) (one.draw ? first_round : reward_).add(*one.reward);
  }
  if (const std::optional<double> mean = first_round.value()) reward_.add(*mean);
}

void AccuracyBuilder::add_choices(const std::vector<Ballot>& ballots) {
  const int scored = static_cast<int>(ballots.size());
  const int correct = static_cast<int>(std::ranges::count_if(ballots, &Ballot::correct));
  const std::vector<Choices> chosen = choices(ballots, ks_);
  for (std::size_t i = 0; i < ks_.size(); ++i) {
    // A group that is short of k keeps its place, so that every k averages the same problems.
    rules_[i].pass.add(pass_at_k(scored, correct, std::min(ks_[i], scored)));
    rules_[i].majority.add(chosen[i].majority ? 1 : 0);
    rules_[i].best.add(chosen[i].best ? 1 : 0);
    rules_[i].weighted.add(chosen[i].weighted ? 1 : 0);
  }
}

SourceSummary AccuracyBuilder::summary() const {
  SourceSummary summary = counts_;
  summary.mean_reward = reward_.value();
  const auto estimate = [](const Mean& mean) { return share_of(mean.sum, mean.count); };
  const int most_k = std::min(most_k_, first_round_);
  if (first_round_ >= ks_.back()) summary.majority_vote = rules_.back().majority.value();
  if (settled_vote_.count > 0) {
    summary.majority_vote = settled_vote_.value();
    summary.settled_vote = estimate(settled_vote_);
  }
  for (std::size_t i = 0; i < ks_.size() && rules_[i].pass.count > 0 && ks_[i] <= most_k; ++i) {
    const Rules& rules = rules_[i];
    summary.pass_at_k[ks_[i]] = estimate(rules.pass).value;
    summary.selection.push_back(
        {.k = ks_[i],
         .pass = estimate(rules.pass),
         .majority_vote = estimate(rules.majority),
         .best_score = has_guide_ ? std::optional(estimate(rules.best)) : std::nullopt,
         .weighted_vote = has_guide_ ? std::optional(estimate(rules.weighted)) : std::nullopt});
  }
  return summary;
}

}  // namespace rollmark
