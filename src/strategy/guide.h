#pragma once

#include <functional>
#include <span>

#include "rollout/reward.h"
#include "strategy/step_tree.h"

namespace rollmark {

/// Scores a tree's nodes, each once.
class TreeScorer {
 public:
  /// The guide sees the problem's messages, and nothing else of its row.
  TreeScorer(const Task& task, StepTree& tree);

  /// Throws if the guide fails on any.
  void score(std::span<const int> nodes);
  /// For a node that has been scored, or that lies above one if the guide scores steps.
  Score score_of(int node) const;
  Cost cost() const;

 private:
  int with_text(int node) const;
  Group group_of(int node) const;
  void record(int node, const Score& score);

  const Guide& guide_;
  Problem problem_;
  std::string separator_;
  StepTree& tree_;
  std::stop_source lease_;
  Caller caller_;
};

}  // namespace rollmark
