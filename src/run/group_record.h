#pragma once

#include "io/rollout_log.h"
#include "run/run_folder.h"

namespace rollmark {

/// A finished group, and what it cost.
struct GroupRecord {
  GroupLines lines;
  /// Without seconds, since groups share them.
  Spent spent{};
  std::int64_t generated = 0;
};

GroupRecord record_of(const ProblemRow& row, const SteppedGroup& group, RunKind kind);

}  // namespace rollmark
