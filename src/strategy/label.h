#pragma once

#include <functional>

#include "rollout/rollout_group.h"
#include "strategy/stepper.h"
#include "text/quoting.h"

namespace rollmark {

struct LabelSetup {
  /// Whether each whole solution is right. Throws if that cannot be told.
  std::function<std::vector<bool>(std::vector<Trajectory> solutions)> grade;
  const Quoting& quoting;
  LabelOptions options;
  StepRules rules;
  int n;
};

/// Math-Shepherd's labels for the `given` solution or, with none, for n sampled solutions.
/// Any failure fails them all; only cancellation throws.
RolloutGroup label(const Policy& policy, const LabelSetup& setup, const Problem& problem,
                   const std::optional<Trajectory>& given);

/// New labels for solutions that `label` made. Throws if any fails.
std::vector<StepMarks> relabel(const Policy& policy, const LabelSetup& setup,
                               const Problem& problem, std::span<const Trajectory> solutions);

}  // namespace rollmark
