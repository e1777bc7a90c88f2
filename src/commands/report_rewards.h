// What a page says of the rewards, from their specs alone.
#pragma once

#include "run_folder/manifest.h"

namespace rollmark {

/// For each reward: its `name`, `kind`, `model` and `weight`, and whether it is a `verifier`.
/// The other settings are left out, since they may hold paths and secrets.
Json shown_rewards(const RunConfig& config);

/// Equal for two runs whose rewards are the same function of a rollout.
std::string reward_signature(const Manifest& manifest);

/// Equal for two runs that decide `correct` in the same way.
std::string verifier_signature(const Manifest& manifest);

}  // namespace rollmark
