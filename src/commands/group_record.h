#pragma once

#include "run_folder/rollout_log.h"
#include "run_folder/run_folder.h"
#include "session/group_maker.h"

namespace rollmark {

/// A finished group, and what it cost.
struct GroupRecord {
  GroupLines lines;
  /// Without seconds, since groups share them.
  RunCost cost{};
  std::int64_t generated = 0;
  /// Its rollouts that have a verdict.
  int right = 0;
  int wrong = 0;
};

GroupRecord record_of(const ProblemRow& row, const RolloutGroup& group, RowLayout layout);

/// Makes a problem's group. The `earlier` rollouts that it keeps do not count as generated.
GroupRecord make_record(const GroupMaker& maker, const RunConfig& config, const ProblemRow& row,
                        RolloutGroup earlier, const std::stop_token& stop);

}  // namespace rollmark
