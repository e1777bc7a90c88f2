#pragma once

#include "strategy/guide.h"

namespace rollmark {

struct SearchSetup {
  const Guide& guide;
  SearchOptions options;
  StepRules rules;
  int n;
};

/// Best-of-n, beam search or DVTS on one problem. It gives from 1 to n rollouts, with the guide's
/// scores and the tree. Any failure fails them all; only cancellation throws.
/// `asked` is the problem as the guide sees it.
RolloutGroup search(const Policy& policy, const SearchSetup& setup, const Problem& problem,
                    const Problem& asked);

}  // namespace rollmark
