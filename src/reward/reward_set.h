#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/reward.h"

namespace rollmark {

/// Named, weighted rewards and their sum. Thread-safe.
class RewardSet {
 public:
  /// Builds each `KIND[,key=value...]`, or throws.
  explicit RewardSet(const std::vector<std::string>& specs);

  /// Sets each trajectory's scores and reward. If any part fails, the reward is unset.
  void score(const Problem& problem, std::span<Trajectory> trajectories) const;

  /// For each reward, a score that says why there was nothing to score.
  std::vector<Score> errors(const std::string& reason) const;

  /// The name of the first reward that says right or wrong against a reference.
  std::optional<std::string> verifier() const;

 private:
  struct Part {
    std::string kind;
    std::string name;
    double weight;
    std::unique_ptr<Reward> reward;
  };

  void add(const std::string& text);
  std::optional<double> total(const std::vector<Score>& scores) const;

  std::vector<Part> parts_;
};

}  // namespace rollmark
