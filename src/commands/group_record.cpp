#include "commands/group_record.h"

#include "session/group_maker.h"

namespace rollmark {

GroupRecord record_of(const ProblemRow& row, const RolloutGroup& group, RowLayout layout) {
  RunCost cost{.computed_tokens = group.policy.computed,
               .guide_tokens = group.guide.computed,
               .guide_seconds = group.guide.seconds};
  for (const Trajectory& trajectory : group.trajectories) {
    if (group.marks.empty()) cost.computed_tokens += trajectory.computed_tokens;
  }
  return {lines_of(row, group, layout), cost, generated_tokens(group)};
}

}  // namespace rollmark
