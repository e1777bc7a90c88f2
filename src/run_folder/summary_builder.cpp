#include "run_folder/summary_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "math/grader.h"
#include "metrics/logistic.h"
#include "metrics/selection.h"
#include "reward/reward_set.h"
#include "rollout/conversation_state.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

std::string cause_of_failure(const Trajectory& trajectory) {
  const auto score = std::ranges::find(trajectory.scores, ScoreStatus::error, &Score::status);
  if (score == trajectory.scores.end()) return trajectory.error;
  return fmt::format("the reward {} failed: {}", score->name, score->reason);
}

/// Nothing for a rollout that has failed, or has no verifier. It votes for the first answer found.
std::optional<Ballot> ballot_of(const Trajectory& trajectory,
                                const std::set<std::string>& verifiers) {
  Trajectory graded;
  std::ranges::copy_if(trajectory.scores, std::back_inserter(graded.scores),
                       [&verifiers](const Score& score) { return verifiers.contains(score.name); });
  if (trajectory.failed() || graded.scores.empty()) return std::nullopt;
  Ballot ballot;
  for (Score& score : std::views::reverse(graded.scores)) {
    score.is_verdict = true;
    if (score.answer) ballot.key = math::vote_key(*score.answer);
  }
  ballot.correct = graded.correct().value_or(false);
  return ballot;
}

}  // namespace

void SummaryBuilder::Mean::add(double value) {
  sum += value;
  ++count;
}

std::optional<double> SummaryBuilder::Mean::value() const {
  if (count == 0) return std::nullopt;
  return sum / count;
}

SummaryBuilder::SummaryBuilder(const Manifest& manifest)
    : verifiers_(RewardSet::verifiers(manifest.config)),
      has_guide_(manifest.layout().has_guide),
      guide_is_probability_(manifest.guide_is_probability),
      most_k_(manifest.layout().has_labels ? 1 : manifest.config.n) {
  const int n = manifest.config.n;
  for (int power = 1; power < 2 * n; power *= 2) ks_.push_back(std::min(power, n));
  rules_.resize(ks_.size());
}

void SummaryBuilder::add(const std::string& problem_id, const RolloutGroup& group) {
  ++counts_.problems;
  most_k_ = std::max(most_k_, static_cast<int>(group.trajectories.size()));
  for (const Trajectory& trajectory : group.trajectories) {
    add_rollout(problem_id, trajectory);
    if (group.marks.empty()) counts_.policy += cost_of(trajectory);
  }
  add_steps(group);
  add_accuracy(group);
}

void SummaryBuilder::add_steps(const RolloutGroup& group) {
  counts_.policy += group.policy;
  counts_.guide += group.guide;
  if (has_guide_) return;
  for (const StepMarks& marks : group.marks) {
    LabelSummary& labels = counts_.labels ? *counts_.labels : counts_.labels.emplace();
    labels.steps += std::ssize(marks.labels);
    labels.right += std::count(marks.labels.begin(), marks.labels.end(), true);
  }
}

void SummaryBuilder::add_rollout(const std::string& problem_id, const Trajectory& trajectory) {
  ++counts_.rollouts;
  ++counts_.finish_reasons[name_of(trajectory.finish_reason)];
  if (trajectory.reward) reward_.add(*trajectory.reward);
  if (trajectory.failed() && counts_.failed++ == 0) {
    counts_.first_failure =
        fmt::format("problem {}: {}", excerpt(problem_id), cause_of_failure(trajectory));
  }
  if (trajectory.tool_use) add_tool_use(*trajectory.tool_use);
}

void SummaryBuilder::add_tool_use(const ToolUse& use) {
  ToolSummary& tools = counts_.tools ? *counts_.tools : counts_.tools.emplace();
  tools.turns += use.turns;
  for (const CallRecord& call : use.calls) {
    ++tools.calls[call.status];
    tools.truncated += call.truncated ? 1 : 0;
  }
}

void SummaryBuilder::add_accuracy(const RolloutGroup& group) {
  std::vector<Ballot> ballots;
  for (const Trajectory& trajectory : group.trajectories) {
    const std::optional<Ballot> cast = ballot_of(trajectory, verifiers_);
    if (!cast) continue;
    Ballot& ballot = ballots.emplace_back(*cast);
    if (!has_guide_) continue;
    ballot.score = group.marks.at(trajectory.sample).guide.value().value.value();
    // Sums of unbounded scores would punish an answer for each vote below 0.
    ballot.weight = guide_is_probability_ ? ballot.score : sigmoid(ballot.score);
  }
  if (ballots.empty()) return;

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

Summary SummaryBuilder::summary(const RunCost& cost) const {
  Summary summary = counts_;
  summary.policy.computed = cost.computed_tokens;
  summary.policy.seconds = cost.seconds - cost.guide_seconds;
  summary.guide.computed = cost.guide_tokens;
  summary.guide.seconds = cost.guide_seconds;
  summary.mean_reward = reward_.value();
  summary.majority_vote = rules_.back().majority.value();
  const auto estimate = [](const Mean& mean) { return share_of(mean.sum, mean.count); };
  for (std::size_t i = 0; summary.majority_vote && i < ks_.size() && ks_[i] <= most_k_; ++i) {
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
