// What a search or a labelling makes of one problem.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rollmark/runner.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// It decides which fields a rollout's row has.
enum class RunKind { plain, tools, guided, labels, text };

constexpr bool has_steps(RunKind kind) {
  return kind == RunKind::guided || kind == RunKind::labels;
}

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
};

}  // namespace rollmark
