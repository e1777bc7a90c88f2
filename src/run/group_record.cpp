#include "run/group_record.h"

#include "run/group_maker.h"

namespace rollmark {

GroupRecord record_of(const ProblemRow& row, const SteppedGroup& group, RunKind kind) {
  Spent spent{.computed_tokens = group.policy.computed,
              .guide_tokens = group.guide.computed,
              .guide_seconds = group.guide.seconds};
  for (const Trajectory& trajectory : group.trajectories) {
    if (group.marks.empty()) spent.computed_tokens += trajectory.computed_tokens;
  }
  return {lines_of(row, group, kind), spent, generated_tokens(group)};
}

}  // namespace rollmark
