#include "strategy/step_tree.h"

#include <algorithm>

namespace rollmark {

StepTree::StepTree(Trajectory root, const Stepper& stepper)
    : root_(std::move(root)), stepper_(stepper) {
  nodes_.push_back({.step = {.prefix = {.sequence = root_.sequence}}});
}

int StepTree::add(int parent, Extension step) {
  const auto [entry, is_new] =
      by_content_.try_emplace({parent, step.segment.ids}, static_cast<int>(nodes_.size()));
  const int depth = nodes_[parent].depth + (step.text.empty() ? 0 : 1);
  if (is_new) nodes_.push_back({.parent = parent, .depth = depth, .step = std::move(step)});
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

Trajectory StepTree::trajectory(int node) const {
  Trajectory trajectory = root_;
  const Extension& last = nodes_[node].step;
  // One segment, as a rollout has that was sampled whole or read from its row.
  Segment response{.origin = Origin::sampled,
                   .ids = last.prefix.sequence.response_ids(),
                   .logprobs = last.prefix.sequence.logprobs()};
  for (const auto& segment : last.prefix.sequence.segments())
    std::ranges::copy(segment->best_logprobs, std::back_inserter(response.best_logprobs));
  trajectory.response = stepper_.text_of(response.ids);
  trajectory.messages.push_back({.role = "assistant", .content = trajectory.response});
  trajectory.sequence.append(std::move(response));
  for (const int step : steps_to(node)) {
    const std::size_t end = nodes_[step].step.prefix.sequence.size() - root_.sequence.size();
    trajectory.steps.push_back({.text = nodes_[step].step.text, .end = static_cast<int>(end)});
  }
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

SteppedGroup failed_group(Trajectory root, int count, const std::string& cause) {
  root.state = RolloutState::failed;
  root.finish_reason = FinishReason::error;
  root.error = cause;
  SteppedGroup group;
  for (root.sample = 0; root.sample < count; ++root.sample) group.trajectories.push_back(root);
  group.marks.resize(count, {.node = -1});
  return group;
}

}  // namespace rollmark
