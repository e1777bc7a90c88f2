#pragma once

#include "commands/group_record.h"
#include "commands/scoring_plan.h"

namespace rollmark {

/// Turns groups of given responses into the lines of a run folder. Thread-safe.
class GroupScorer {
 public:
  GroupScorer(const ScoringPlan& plan, const DataOptions& data, const RewardSet& rewards)
      : plan_(plan), data_(data), rewards_(rewards) {}

  /// The groups with these indices. All are started before any is awaited.
  std::vector<GroupRecord> score(std::span<const std::size_t> indices,
                                 const std::stop_token& stop) const;

 private:
  struct StartedGroup;

  StartedGroup start(std::size_t index, const std::stop_token& stop) const;
  std::vector<Trajectory> finish(StartedGroup& started) const;
  void add_kept_scores(const Json& row, Trajectory& trajectory) const;
  GroupRecord record_of(const StartedGroup& started, const std::vector<Trajectory>& scored) const;

  const ScoringPlan& plan_;
  const DataOptions& data_;
  const RewardSet& rewards_;
};

}  // namespace rollmark
