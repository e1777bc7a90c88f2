// What a strategy makes of one problem.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rollmark/runner.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// The optional fields that a run's rows have. Each comes from one part of the run.
struct RowLayout {
  /// From the policy. A chat API gives none.
  bool has_ids = true;
  /// From tools, an environment or an agent.
  bool has_tools = false;
  /// From the strategy.
  bool has_guide = false;
  bool has_labels = false;
  /// A search has had the verifier at its leaves.
  bool has_step_values = false;
  /// A group was sampled in rounds, each decided by the verdicts before it.
  bool has_rounds = false;
  /// An environment or an agent reads the row, so its columns also keep their own names.
  bool has_row_reader = false;
  /// From an agent.
  bool has_parts = false;
  /// `score` was given the responses, so groups differ in size.
  bool is_given = false;

  bool has_tree() const { return has_guide || has_step_values; }
  bool has_steps() const { return has_tree() || has_labels; }
  /// Rows have the field `group`, with its size and its cost.
  bool states_group() const { return has_steps() || has_rounds; }
};

/// How many rollouts a group of a stored run has.
struct GroupSizes {
  /// Rows of given responses, or of a layout that `states_group`, state their own instead.
  int n = 1;
  /// Below `n` while the run grows. A group of this size lacks samples, but is no torn write.
  int least = n;
  RowLayout layout{};
};

/// What is known of a rollout's steps.
struct StepMarks {
  std::optional<Score> guide{};
  /// Its last node in the tree.
  int node = 0;
  /// One for each response id.
  std::vector<float> rewards{};
  std::vector<float> advantages{};
  /// One for each step. A soft label is unset where bisection did not measure it.
  std::vector<bool> labels{};
  std::vector<std::optional<double>> soft_labels{};
};

enum class Fate { lookahead, pruned, kept, finished };

struct TreeNode {
  /// -1 below the prompt.
  int parent = -1;
  std::string text{};
  int tokens = 0;
  /// The guide's score of this step, or of the text so far if it scores no steps.
  std::optional<double> score{};
  /// What it was ranked by.
  std::optional<double> value{};
  Fate fate = Fate::lookahead;
};

struct RolloutGroup {
  std::vector<Trajectory> trajectories{};
  /// One for each trajectory, in a run that has steps.
  std::vector<StepMarks> marks{};
  std::vector<TreeNode> tree{};
  bool off_policy = false;
  /// With all that was pruned, looked ahead at or sampled for a label.
  Cost policy{};
  Cost guide{};
  /// Where it was sampled in rounds: all rollouts, kept or not.
  int drawn = 0;
  /// The strategy has set the scores and the advantages.
  bool is_scored = false;

  /// Otherwise its cost is that of its trajectories.
  bool has_own_cost() const { return !marks.empty() || drawn > 0; }
};

}  // namespace rollmark
