#pragma once

#include <optional>
#include <string>

#include "core/reward.h"
#include "core/stepped_group.h"

namespace rollmark {

/// Builds a summary from groups, one at a time.
class Tally {
 public:
  /// `verifier` names the score that says right or wrong, if there is one. `guide` is unset in a
  /// run with none.
  Tally(int n, std::optional<std::string> verifier, std::optional<RewardTraits> guide);

  void add(const std::string& problem_id, const SteppedGroup& group);
  Summary summary() const;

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
  void add_requests(const Trajectory& trajectory);
  void add_steps(const SteppedGroup& group);
  void add_accuracy(const SteppedGroup& group);

  std::optional<std::string> verifier_;
  Summary counts_;
  Mean reward_;
  std::optional<RewardTraits> guide_;
  std::vector<int> ks_;
  /// One for each k.
  std::vector<Rules> rules_;
};

}  // namespace rollmark
