#pragma once

#include "io/rollout_log.h"
#include "run/group_maker.h"

namespace rollmark {

/// Which scores of a run of that `reward_version` no longer hold.
RewardSet::IsStale stale_since(int version);

/// Replaces the stale scores of every stored group, and keeps its rollouts. The file is replaced
/// whole, so it never holds verdicts of both kinds. The models must have been loaded.
void rescore_log(RolloutLog& log, const ProblemSet& problems, const GroupMaker& maker,
                 const RunConfig& config, const RewardSet::IsStale& is_stale,
                 const std::stop_token& stop);

}  // namespace rollmark
