#include "commands/group_record.h"

#include "metrics/drawn.h"

namespace rollmark {

GroupRecord record_of(const ProblemRow& row, const RolloutGroup& group, RowLayout layout) {
  RunCost cost{.computed_tokens = group.policy.computed,
               .guide_tokens = group.guide.computed,
               .guide_seconds = group.guide.seconds};
  for (const Trajectory& trajectory : group.trajectories) {
    if (!group.has_own_cost()) cost.computed_tokens += trajectory.computed_tokens;
  }
  const auto count = [&group](bool verdict) { return count_verdicts(verdict, group.trajectories); };
  return {lines_of(row, group, layout), cost, generated_tokens(group), count(true), count(false)};
}

GroupRecord make_record(const GroupMaker& maker, const RunConfig& config, const ProblemRow& row,
                        RolloutGroup earlier, const std::stop_token& stop) {
  const std::int64_t kept = earlier.has_own_cost() ? 0 : generated_tokens(earlier);
  const ProblemRow spelled = maker.with_prompt_text(row);
  GroupRecord record =
      record_of(spelled, maker.make(config, spelled, std::move(earlier), stop), maker.layout());
  record.generated -= kept;
  return record;
}

}  // namespace rollmark
