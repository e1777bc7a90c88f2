#include "commands/group_record.h"

namespace rollmark {

GroupRecord record_of(const ProblemRow& row, const RolloutGroup& group, RowLayout layout) {
  RunCost cost{.computed_tokens = group.policy.computed,
               .guide_tokens = group.guide.computed,
               .guide_seconds = group.guide.seconds};
  for (const Trajectory& trajectory : group.trajectories) {
    if (group.marks.empty()) cost.computed_tokens += trajectory.computed_tokens;
  }
  const auto count = [&group](bool verdict) {
    return static_cast<int>(std::ranges::count(group.trajectories, verdict, &Trajectory::correct));
  };
  return {lines_of(row, group, layout), cost, generated_tokens(group), count(true), count(false)};
}

GroupRecord make_record(const GroupMaker& maker, const RunConfig& config, const ProblemRow& row,
                        RolloutGroup earlier, const std::stop_token& stop) {
  const std::int64_t kept = earlier.marks.empty() ? generated_tokens(earlier) : 0;
  const ProblemRow spelled = maker.with_prompt_text(row);
  GroupRecord record =
      record_of(spelled, maker.make(config, spelled, std::move(earlier), stop), maker.layout());
  record.generated -= kept;
  return record;
}

}  // namespace rollmark
