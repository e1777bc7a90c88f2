#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "rollmark/runner.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// Builds a summary from groups, one at a time.
class Tally {
 public:
  /// `verifier` names the score that says right or wrong, if there is one.
  explicit Tally(std::optional<std::string> verifier) : verifier_(std::move(verifier)) {}

  void add(const std::string& problem_id, std::span<const Trajectory> group);
  Summary summary() const;

 private:
  struct Mean {
    double sum = 0;
    double count = 0;

    void add(double value);
    std::optional<double> value() const;
  };

  void add_rollout(const std::string& problem_id, const Trajectory& trajectory);
  void add_tool_use(const ToolUse& use);
  void add_accuracy(std::span<const Trajectory> group);

  std::optional<std::string> verifier_;
  Summary counts_;
  Mean reward_;
  Mean majority_;
  std::map<int, Mean> pass_at_k_;
};

}  // namespace rollmark
