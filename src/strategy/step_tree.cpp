#include "strategy/step_tree.h"

#include <algorithm>
#include <ranges>

namespace rollmark {

StepTree::StepTree(Trajectory root, const Stepper& stepper)
    : root_(std::move(root)), stepper_(stepper) {
  nodes_.push_back({.step = {}});
}

int StepTree::add(int parent, Extension step) {
  const auto [entry, is_new] =
      by_content_.try_emplace({parent, step.segment.ids}, static_cast<int>(nodes_.size()));
  const int depth = nodes_[parent].depth + (step.text.empty() ? 0 : 1);
  const int end = nodes_[parent].end + static_cast<int>(step.segment.ids.size());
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
  Prefix prefix{.sequence = root_.sequence, .text_size = nodes_[node].step.text_size};
  std::vector<const Segment*> path;
  for (int at = node; at > 0; at = nodes_[at].parent) path.push_back(&nodes_[at].step.segment);
  Segment response{.origin = Origin::sampled, .ids = {}};
  for (const Segment* step : std::views::reverse(path)) append_to(response, *step);
  if (!path.empty()) prefix.sequence.append(std::move(response));
  return prefix;
}

Trajectory StepTree::trajectory(int node) const {
  Trajectory trajectory = root_;
  const Extension& last = nodes_[node].step;
  trajectory.sequence = prefix(node).sequence;
  trajectory.response = stepper_.text_of(trajectory.sequence.response_ids());
  trajectory.messages.push_back({.role = "assistant", .content = trajectory.response});
  for (const int step : steps_to(node))
    trajectory.steps.push_back({.text = nodes_[step].step.text, .end = nodes_[step].end});
  move_to(RolloutState::running, trajectory);
  if (last.finish) {
    trajectory.finish_reason = *last.finish;
    move_to(RolloutState::completed, trajectory);
  }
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
