#pragma once

#include <set>

#include "run_folder/rollout_log.h"
#include "session/group_maker.h"

namespace rollmark {

/// What has changed since a folder was scored.
struct Staleness {
  /// The `reward_version` that it was scored under.
  int version;
  /// The keys in `reward_functions` of those that have other code now.
  std::set<std::string> functions;
};

/// Replaces the stale scores, and keeps the rollouts. The
/// file is replaced whole, so it never holds verdicts of both kinds. The models must have been
/// loaded.
void rescore_log(RolloutLog& log, const ProblemSet& problems, const GroupMaker& maker,
                 const RunConfig& config, const Staleness& stale, const std::stop_token& stop);

}  // namespace rollmark
