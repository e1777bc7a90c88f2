#include "run_folder/summary_builder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"
#include "io/columns.h"
#include "rollout/conversation_state.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

constexpr std::size_t most_sources = 1000;
constexpr const char* no_source = "(none)";
constexpr const char* further_sources = "(others)";

std::string cause_of_failure(const Trajectory& trajectory) {
  const auto score = std::ranges::find(trajectory.scores, ScoreStatus::error, &Score::status);
  if (score == trajectory.scores.end()) return trajectory.error;
  return fmt::format("the reward {} failed: {}", score->name, score->reason);
}

}  // namespace

SummaryBuilder::SummaryBuilder(const Manifest& manifest)
    : columns_(manifest.config.data),
      has_guide_(manifest.layout().has_guide),
      blank_(manifest),
      whole_(blank_) {}

void SummaryBuilder::add(const std::string& problem_id, const Json& row,
                         const RolloutGroup& group) {
  for (const Trajectory& trajectory : group.trajectories) {
    add_rollout(problem_id, trajectory);
    if (!group.has_own_cost()) counts_.policy += cost_of(trajectory);
  }
  add_steps(group);
  if (group.drawn > 0) counts_.drawn = counts_.drawn.value_or(0) + group.drawn;
  std::string source = source_of(row, columns_);
  if (source.empty()) source = no_source;
  if (by_source_.size() >= most_sources && !by_source_.contains(source)) source = further_sources;
  const std::vector<Ballot> ballots = whole_.ballots_of(group);
  whole_.add(group, ballots);
  by_source_.try_emplace(source, blank_).first->second.add(group, ballots);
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
  ++counts_.finish_reasons[name_of(trajectory.finish_reason)];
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

Summary SummaryBuilder::summary(const RunCost& cost) const {
  Summary summary = counts_;
  summary.policy.computed = cost.computed_tokens;
  summary.policy.seconds = cost.seconds - cost.guide_seconds;
  summary.guide.computed = cost.guide_tokens;
  summary.guide.seconds = cost.guide_seconds;
  const SourceSummary whole = whole_.summary();
  summary.problems = whole.problems;
  summary.rollouts = whole.rollouts;
  summary.mean_reward = whole.mean_reward;
  summary.pass_at_k = whole.pass_at_k;
  summary.majority_vote = whole.majority_vote;
  summary.selection = whole.selection;
  summary.settled_vote = whole.settled_vote;
  if (by_source_.size() == 1 && by_source_.contains(no_source)) return summary;
  for (const auto& [source, builder] : by_source_) summary.by_source[source] = builder.summary();
  return summary;
}

}  // namespace rollmark
