#include "strategy/mcts.h"

#include <algorithm>

#include "base/fail.h"
#include "metrics/drawn.h"
#include "strategy/conversation.h"
#include "strategy/guide.h"
#include "strategy/step_rewards.h"
#include "strategy/uct.h"

namespace rollmark {
namespace {

class Mcts {
 public:
  Mcts(const Task& task, const Trajectory& root)
      : task_(task),
        stepper_(task),
        tree_(root, stepper_),
        uct_(tree_, stepper_, task_.config.search) {}
  virtual ~Mcts() = default;

  RolloutGroup search() {
    RolloutGroup group;
    while (std::ssize(group.trajectories) < task_.config.n) {
      const std::optional<int> leaf = descend();
      if (!leaf) break;
      Trajectory rollout = tree_.trajectory(*leaf);
      rollout.sample = static_cast<int>(group.trajectories.size());
      StepMarks& marks = group.marks.emplace_back(StepMarks{.node = *leaf - 1});
      uct_.back_up(*leaf, value_of(*leaf, rollout, marks));
      group.trajectories.push_back(std::move(rollout));
    }
    finish(group);
    return group;
  }

  virtual void add_tree_and_cost(RolloutGroup& group) const {
    group.tree = tree_.record();
    group.policy = stepper_.cost();
  }

 protected:
  /// For a node that can have more children.
  virtual void widen(int node) = 0;
  virtual double value_of(int leaf, Trajectory& rollout, StepMarks& marks) = 0;
  virtual void finish(RolloutGroup& group) = 0;

  const Task& task_;
  Stepper stepper_;
  StepTree tree_;
  Uct uct_;

 private:
  /// Unset once the tree has no new end to give.
  std::optional<int> descend() {
    int node = 0;
    while (node >= 0 && !tree_[node].step.finish) {
      if (uct_.can_widen(node)) widen(node);
      if (const std::optional<int> child = uct_.best_child(node)) {
        node = *child;
      } else if (!uct_.can_widen(node)) {
        uct_.close(node);
        node = tree_[node].parent;
      }
    }
    return node >= 0 ? std::optional(node) : std::nullopt;
  }
};

class GuidedMcts final : public Mcts {
 public:
  using Mcts::Mcts;

  void add_tree_and_cost(RolloutGroup& group) const override {
    Mcts::add_tree_and_cost(group);
    group.guide = scorer_.cost();
  }

 private:
  void widen(int node) override {
    const std::vector<int> children = uct_.widen(node, task_.config.search.width);
    scorer_.score(children);
    for (const int child : children) {
      tree_[child].value = scorer_.score_of(child).value;
      uct_.set_prior(child, tree_[child].value.value());
    }
  }

  double value_of(int leaf, Trajectory& /*rollout*/, StepMarks& marks) override {
    return marks.guide.emplace(scorer_.score_of(leaf)).value.value();
  }

  void finish(RolloutGroup& group) override {
    place_step_rewards(group, task_.config.advantage, task_.config.advantage_epsilon);
  }

  TreeScorer scorer_{task_, tree_};
};

class VerifiedMcts final : public Mcts {
 public:
  using Mcts::Mcts;

 private:
  void widen(int node) override { uct_.widen(node, 1); }

  double value_of(int /*leaf*/, Trajectory& rollout, StepMarks& /*marks*/) override {
    rollout = std::move(task_.score({std::move(rollout)})[0]);
    rollout.draw = {.number = rollout.sample};
    const auto broken = std::ranges::find(rollout.scores, ScoreStatus::error, &Score::status);
    if (broken != rollout.scores.end())
      fail(ErrorCode::input, "the reward {} failed: {}", broken->name, broken->reason);
    const std::optional<bool> is_right = rollout.correct();
    if (!is_right)
      fail(ErrorCode::input, "No verifier covers this row. Give it one, or a --guide.");
    return *is_right ? 1 : 0;
  }

  void finish(RolloutGroup& group) override {
    const std::vector<double> values = uct_.expected_values();
    for (std::size_t node = 0; node < values.size(); ++node)
      tree_[static_cast<int>(node)].value = values[node];
    for (std::size_t i = 0; i < group.marks.size(); ++i) {
      StepMarks& marks = group.marks[i];
      std::vector<double> along{values[0]};
      for (const int step : tree_.steps_to(marks.node + 1)) along.push_back(values[step]);
      group.trajectories[i].draw.value().chance = uct_.chance_of(marks.node + 1);
      place_step_values(group.trajectories[i], along, marks);
    }
    add_advantages(task_.config, group.trajectories);
    group.is_scored = true;
  }
};

template <typename Kind>
RolloutGroup run_mcts(const Task& task) {
  const Trajectory root = root_of(task);
  if (root.failed()) return failed_group(root, task.config.n, root.error);
  Kind mcts(task, root);
  RolloutGroup group;
  try {
    group = mcts.search();
  } catch (const std::exception& error) {
    if (ends_the_job(error)) throw;
    group = failed_group(root, task.config.n, error.what());
  }
  mcts.add_tree_and_cost(group);
  group.off_policy = true;
  return group;
}

}  // namespace

RolloutGroup guided_mcts(const Task& task) { return run_mcts<GuidedMcts>(task); }
RolloutGroup verified_mcts(const Task& task) { return run_mcts<VerifiedMcts>(task); }

}  // namespace rollmark
