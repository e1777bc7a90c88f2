#include "strategy/guide.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "base/strings.h"
#include "metrics/aggregate.h"
#include "rollout/conversation_state.h"

namespace rollmark {

TreeScorer::TreeScorer(const Task& task, StepTree& tree)
    : guide_(task.guide.value()),
      problem_{.id = guide_.problem.id, .messages = guide_.problem.messages},
      separator_(task.step_separator),
      tree_(tree),
      caller_{.stop = task.stop, .meter = std::make_shared<UsageMeter>()} {
  caller_.meter->keep_until = lease_.get_token();
}

/// A node that only ends the response is no step, and has the score of the one before it.
int TreeScorer::with_text(int node) const {
  const bool only_ends = tree_[node].step.text.empty() && tree_[node].depth > 0;
  return only_ends && guide_.traits.gives_steps ? tree_[node].parent : node;
}

Group TreeScorer::group_of(int node) const {
  static const auto no_columns = std::make_shared<const Json>(Json::object());
  const std::vector<int> path = tree_.steps_to(node);
  const auto is_scored = [this](int step) { return tree_[step].score.has_value(); };
  const auto known = std::ranges::find_if_not(path, is_scored) - path.begin();
  Group group{.problem = problem_,
              .columns = no_columns,
              .trajectories = {tree_.trajectory(node)},
              .caller = caller_,
              .scored_steps = guide_.traits.gives_steps ? static_cast<std::size_t>(known) : 0};
  // A response is the last turn alone, and a guide judges the way there too.
  Trajectory& text = group.trajectories[0];
  if (has_steps_of_turns(text)) text.response = joined(given_steps(group, text), separator_);
  return group;
}

void TreeScorer::score(std::span<const int> nodes) {
  std::set<int> wanted;
  for (const int node : nodes) {
    if (!tree_[with_text(node)].score) wanted.insert(with_text(node));
  }
  std::vector<Group> groups;
  groups.reserve(wanted.size());
  for (const int node : wanted) groups.push_back(group_of(node));
  guide_.score(groups);
  auto group = groups.begin();
  for (const int node : wanted) record(node, (group++)->trajectories[0].scores.at(0));
}

void TreeScorer::record(int node, const Score& score) {
  if (!score.value) fail(ErrorCode::system, "the guide failed: {}", score.reason);
  tree_[node].verdict = score;
  if (score.steps.empty()) tree_[node].score = score.value;
  const std::vector<int> path = tree_.steps_to(node);
  for (std::size_t i = 0; i < score.steps.size(); ++i)
    tree_[path.at(path.size() - score.steps.size() + i)].score = score.steps[i];
}

Score TreeScorer::score_of(int node) const {
  const StepTree::Node& last = tree_[with_text(node)];
  Score score = last.verdict.value_or(Score());
  if (!guide_.traits.gives_steps || last.depth == 0) return score;
  score.steps.clear();
  score.raw.reset();
  for (const int step : tree_.steps_to(node)) score.steps.push_back(tree_[step].score.value());
  score.value = aggregated(score.steps, guide_.aggregate);
  return score;
}

Cost TreeScorer::cost() const {
  const UsageMeter& meter = *caller_.meter;
  return {meter.requested, meter.computed, meter.generated, meter.seconds};
}

}  // namespace rollmark
