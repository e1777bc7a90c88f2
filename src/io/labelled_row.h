#pragma once

#include <memory>
#include <vector>

#include "rollmark/config.h"
#include "rollout/labels.h"
#include "rollout/reward.h"

namespace rollmark {

struct LabelledRow {
  RowLabels labels;
  /// Its responses, in the order of their labels. One group, unless their prompts differ.
  std::vector<Group> groups;
};

/// Reads any of the layouts in docs/eval.md. Throws if the row has none, if its labels do not fit
/// its responses, or if it lacks what the rewards require.
LabelledRow labelled_row(const std::shared_ptr<const Json>& row, const DataOptions& options,
                         const RewardTraits& needs);

/// Whether it is a run's rollout that has failed, and so has nothing to serve as its label.
bool lacks_its_verdict(const Json& row, const DataOptions& options);

}  // namespace rollmark
