#include "run/tally.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/names.h"
#include "core/strings.h"
#include "metrics/accuracy.h"
#include "rollmark/math.h"

namespace rollmark {
namespace {

std::string cause_of_failure(const Trajectory& trajectory) {
  const auto score = std::ranges::find(trajectory.scores, ScoreStatus::error, &Score::status);
  if (score == trajectory.scores.end()) return trajectory.error;
  return fmt::format("the reward {} failed: {}", score->name, score->reason);
}

}  // namespace

void Tally::Mean::add(double value) {
  sum += value;
  ++count;
}

std::optional<double> Tally::Mean::value() const {
  if (count == 0) return std::nullopt;
  return sum / count;
}

void Tally::add(const std::string& problem_id, std::span<const Trajectory> group) {
  ++counts_.problems;
  for (const Trajectory& trajectory : group) add_rollout(problem_id, trajectory);
  add_accuracy(group);
}

void Tally::add_rollout(const std::string& problem_id, const Trajectory& trajectory) {
  ++counts_.rollouts;
  ++counts_.finish_reasons[name_of(trajectory.finish_reason)];
  if (trajectory.reward) reward_.add(*trajectory.reward);
  if (trajectory.failed() && counts_.failed++ == 0) {
    counts_.first_failure =
        fmt::format("problem {}: {}", excerpt(problem_id), cause_of_failure(trajectory));
  }
  if (trajectory.tool_use) add_tool_use(*trajectory.tool_use);
  if (trajectory.finish_reason == FinishReason::error) return;
  std::int64_t before = 0;
  for (const auto& segment : trajectory.sequence.segments()) {
    if (segment->origin == Origin::sampled) {
      counts_.policy.requested += before;
      counts_.policy.generated += std::ssize(segment->ids);
    }
    before += std::ssize(segment->ids);
  }
}

void Tally::add_tool_use(const ToolUse& use) {
  ToolSummary& tools = counts_.tools ? *counts_.tools : counts_.tools.emplace();
  tools.turns += use.turns;
  for (const CallRecord& call : use.calls) {
    ++tools.calls[call.status];
    tools.truncated += call.truncated ? 1 : 0;
  }
}

void Tally::add_accuracy(std::span<const Trajectory> group) {
  std::vector<Ballot> ballots;
  for (const Trajectory& trajectory : group) {
    const auto score = std::ranges::find(trajectory.scores, verifier_, &Score::name);
    if (trajectory.failed() || score == trajectory.scores.end()) continue;
    ballots.push_back({.answer = score->answer, .correct = score->value == 1.0});
  }
  if (ballots.empty()) return;
  majority_.add(majority_is_correct(ballots, same_answer) ? 1 : 0);

  const int scored = static_cast<int>(ballots.size());
  const int correct = static_cast<int>(std::ranges::count_if(ballots, &Ballot::correct));
  const int n = static_cast<int>(group.size());
  for (int power = 1; power < 2 * n; power *= 2) {
    const int k = std::min(power, n);
    // A group that is short of k keeps its place, so that every k averages the same problems.
    pass_at_k_[k].add(pass_at_k(scored, correct, std::min(k, scored)));
  }
}

Summary Tally::summary() const {
  Summary summary = counts_;
  summary.mean_reward = reward_.value();
  summary.majority_vote = majority_.value();
  for (const auto& [k, mean] : pass_at_k_) summary.pass_at_k[k] = mean.sum / mean.count;
  return summary;
}

}  // namespace rollmark
