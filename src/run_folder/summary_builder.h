#pragma once

#include <optional>
#include <set>
#include <string>

#include "rollout/rollout_group.h"
#include "run_folder/run_folder.h"

namespace rollmark {

/// Builds a summary from groups, one at a time.
class SummaryBuilder {
 public:
  explicit SummaryBuilder(const Manifest& manifest);

  void add(const std::string& problem_id, const RolloutGroup& group);
  Summary summary(const RunCost& cost) const;

 private:
  struct Mean {
    double sum = 0;
    double count = 0;

    void add(double value);
    std::optional<double> value() const;
  };

  struct Rules {
    Mean pass;
    Mean majority;
    Mean best;
    Mean weighted;
  };

  void add_rollout(const std::string& problem_id, const Trajectory& trajectory);
  void add_tool_use(const ToolUse& use);
  void add_steps(const RolloutGroup& group);
  void add_accuracy(const RolloutGroup& group);

  /// The name of the score that says right or wrong, if there is one.
  std::set<std::string> verifiers_;
  bool has_guide_;
  bool guide_is_probability_;
  /// The largest k to give figures for. Solutions that `label` is given stand alone, whatever n is.
  int most_k_;
  Summary counts_;
  Mean reward_;
  std::vector<int> ks_;
  /// One for each k.
  std::vector<Rules> rules_;
};

}  // namespace rollmark
