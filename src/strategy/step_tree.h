#pragma once

#include <deque>
#include <map>
#include <span>

#include "rollout/rollout_group.h"
#include "strategy/stepper.h"

namespace rollmark {

/// The steps that were sampled for one problem. Equal children of a node are one node.
class StepTree {
 public:
  struct Node {
    int parent = -1;
    /// Steps on its path. A node that only ends the response adds none.
    int depth = 0;
    /// Response ids on its path, without a reply to its own step.
    int end = 0;
    Extension step;
    std::optional<double> score{};
    std::optional<double> value{};
    /// The guide's whole answer, if it was asked about this node.
    std::optional<Score> verdict{};
    Fate fate = Fate::lookahead;
  };

  /// `root` is a pending rollout that holds the prompt. Its node is 0.
  StepTree(Trajectory root, const Stepper& stepper);

  Node& operator[](int node) { return nodes_[node]; }
  const Node& operator[](int node) const { return nodes_[node]; }
  int add(int parent, Extension step);

  /// The nodes from the first step down to `node` that have a text.
  std::vector<int> steps_to(int node) const;
  Prefix prefix(int node) const;
  /// The rollout that ends at `node`, finished or not.
  Trajectory trajectory(int node) const;
  /// Without the root, so node k has the index k - 1.
  std::vector<TreeNode> record() const;

 private:
  const Stepper& stepper_;
  std::deque<Node> nodes_;
  std::map<std::pair<int, std::vector<Token>>, int> by_content_;
};

/// `count` rollouts that all failed for one cause.
RolloutGroup failed_group(Trajectory root, int count, const std::string& cause);

}  // namespace rollmark
