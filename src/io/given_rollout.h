// The lines of a rollouts.jsonl that `score` writes.
#pragma once

#include "base/json.h"
#include "rollmark/config.h"
#include "rollout/reward.h"

namespace rollmark {

/// Whether the row is a rollout already, and its own response is the one to score.
bool keeps_its_form(const Json& row, const DataOptions& options);

/// A user's row in the form of a rollout with no tokens. `read` is what `response_row` made of it.
Json as_rollout(const Json& row, const Json& id, const DataOptions& options, const Group& read);

/// A rollout's row with this trajectory's reward, scores and advantage in place of its own.
Json with_scores_of(const Trajectory& trajectory, const Json& row);

}  // namespace rollmark
