#pragma once

#include "run_folder/rollout_log.h"
#include "run_folder/run_folder.h"

namespace rollmark {

/// A finished group, and what it cost.
struct GroupRecord {
  GroupLines lines;
  /// Without seconds, since groups share them.
  RunCost cost{};
  std::int64_t generated = 0;
};

GroupRecord record_of(const ProblemRow& row, const RolloutGroup& group, RowLayout layout);

}  // namespace rollmark
