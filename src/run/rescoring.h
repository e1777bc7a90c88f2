#pragma once

#include "io/rollout_log.h"
#include "run/group_maker.h"

namespace rollmark {

/// Replaces the scores that have changed since that `reward_version`, and keeps the rollouts. The
/// file is replaced whole, so it never holds verdicts of both kinds. The models must have been
/// loaded.
void rescore_log(RolloutLog& log, const ProblemSet& problems, const GroupMaker& maker,
                 const RunConfig& config, int version, const std::stop_token& stop);

}  // namespace rollmark
