#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "strategy/step_tree.h"

namespace rollmark {

/// The statistics of Monte Carlo tree search, for the nodes of a StepTree. Each descent ends on a
/// finished node that none has reached before.
class Uct {
 public:
  Uct(StepTree& tree, Stepper& stepper, const SearchOptions& options);

  /// Samples up to `count` more steps after a node. Returns the node of each, new or not.
  std::vector<int> widen(int node, int count);
  bool can_widen(int node) const { return nodes_[node].drawn < options_.width; }
  /// Counts a guide's value of the node as one visit's result.
  void set_prior(int node, double value);

  /// The child with the best upper confidence bound, of those with an unreached end below.
  std::optional<int> best_child(int node) const;
  /// Marks a node that has no such end. No later descent enters it.
  void close(int node) { nodes_[node].is_closed = true; }
  /// Adds the value of a finished node to its path, and closes it.
  void back_up(int leaf, double value);

  /// For each node, the value that plain sampling would expect from there: the mean over its steps,
  /// each as often as it was sampled. A mean over visits would favour what the search favoured.
  std::vector<double> expected_values() const;
  /// The chance that plain sampling reaches a node, by the same counts.
  double chance_of(int node) const;

 private:
  struct Node {
    std::uint64_t seed = 0;
    /// Steps sampled after it, equal ones included, and how often it was one of its parent's.
    int drawn = 0;
    int copies = 0;
    std::vector<int> children{};
    int visits = 0;
    /// Of the visits' results, and of any prior.
    double sum = 0;
    int terms = 0;
    bool is_closed = false;
  };

  void add_term(int node, double value);
  double bound_of(const Node& child, const Node& parent) const;

  StepTree& tree_;
  Stepper& stepper_;
  SearchOptions options_;
  std::vector<Node> nodes_;
  /// The range of all values so far. It scales them, since a guide's need not be probabilities.
  double least_ = HUGE_VAL;
  double most_ = -HUGE_VAL;
};

}  // namespace rollmark
