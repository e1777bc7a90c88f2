#pragma once

#include "reward/reward_set.h"
#include "rollmark/runner.h"

namespace rollmark {

/// Does the work of `Runner::score`.
ScoreSummary score_rows(const RunConfig& config, const RunObserver& observer,
                        const Runner::Output& output, const std::stop_token& stop);

/// How many batches to have under way: enough to keep the cores, or a server, busy.
int scoring_threads(const RunConfig& config, const RewardSet& rewards);

/// Throws if a reward can only compare responses, for data in which each stands alone.
void refuse_pairs(const RewardSet& rewards);

/// The reason of a failed trajectory's first error.
std::string first_error(const Trajectory& trajectory);

}  // namespace rollmark
