#include "strategy/step_tree.h"

#include <algorithm>
#include <ranges>

#include "rollout/conversation_state.h"

namespace rollmark {

StepTree::StepTree(Trajectory root, const Stepper& stepper) : stepper_(stepper) {
  move_to(RolloutState::running, root);
  nodes_.push_back({.step = {.after = std::make_shared<const Trajectory>(std::move(root))}});
}

int StepTree::add(int parent, Extension step) {
  std::vector<Token> content = step.segment.ids;
  if (step.after) {
    // The same call may get another result.
    const Segment& last = *step.after->sequence.segments().back();
    if (last.origin == Origin::tool)
      content.insert(content.end(), last.ids.begin(), last.ids.end());
  }
  const auto [entry, is_new] =
      by_content_.try_emplace({parent, std::move(content)}, static_cast<int>(nodes_.size()));
  const int depth = nodes_[parent].depth + (step.text.empty() ? 0 : 1);
  const int end = end_after(nodes_[parent].step, nodes_[parent].end, step);
  if (is_new)
    nodes_.push_back({.parent = parent, .depth = depth, .end = end, .step = std::move(step)});
  return entry->second;
}

std::vector<int> StepTree::steps_to(int node) const {
  std::vector<int> path;
  for (; node > 0; node = nodes_[node].parent) {
    if (!nodes_[node].step.text.empty()) path.push_back(node);
  }
  std::ranges::reverse(path);
  return path;
}

Prefix StepTree::prefix(int node) const {
  std::vector<const Segment*> path;
  int at = node;
  for (; !nodes_[at].step.after; at = nodes_[at].parent) path.push_back(&nodes_[at].step.segment);
  Prefix prefix{.turn_start = nodes_[at].step.after, .text_size = nodes_[node].step.text_size};
  for (const Segment* step : std::views::reverse(path)) append_to(prefix.turn, *step);
  return prefix;
}

Trajectory StepTree::trajectory(int node) const {
  const Prefix so_far = prefix(node);
  Trajectory trajectory = *so_far.turn_start;
  if (!so_far.turn.ids.empty()) {
    trajectory.sequence = so_far.sequence();
    trajectory.response = stepper_.policy().text_of(so_far.turn.ids);
    trajectory.messages.push_back({.role = "assistant", .content = trajectory.response});
  }
  for (const int step : steps_to(node))
    trajectory.steps.push_back({.text = nodes_[step].step.text, .end = nodes_[step].end});
  return trajectory;
}

std::vector<TreeNode> StepTree::record() const {
  std::vector<TreeNode> record;
  for (auto node = nodes_.begin() + 1; node != nodes_.end(); ++node) {
    record.push_back({.parent = node->parent - 1,
                      .text = node->step.text,
                      .tokens = static_cast<int>(node->step.segment.ids.size()),
                      .score = node->score,
                      .value = node->value,
                      .fate = node->fate});
  }
  return record;
}

RolloutGroup failed_group(Trajectory root, int count, const std::string& cause) {
  root.state = RolloutState::failed;
  root.finish_reason = FinishReason::error;
  root.error = cause;
  RolloutGroup group;
  for (root.sample = 0; root.sample < count; ++root.sample) group.trajectories.push_back(root);
  group.marks.resize(count, {.node = -1});
  return group;
}

}  // namespace rollmark
