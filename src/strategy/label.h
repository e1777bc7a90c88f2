#pragma once

#include <functional>

#include "core/stepped_group.h"
#include "strategy/stepper.h"
#include "text/quoting.h"

namespace rollmark {

struct LabelSetup {
  /// Whether each whole response is right. Throws if that cannot be told.
  std::function<std::vector<bool>(const std::vector<std::string>& responses)> grade;
  const Quoting& quoting;
  LabelOptions options;
  StepRules rules;
  int n;
};

/// Math-Shepherd's labels for the `given` solution or, with none, for n sampled solutions.
/// Any failure fails them all; only cancellation throws.
SteppedGroup label(const Policy& policy, const LabelSetup& setup, const Problem& problem,
                   const std::optional<Trajectory>& given);

}  // namespace rollmark
