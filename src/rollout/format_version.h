// The versions of what users store. Every release opens all the formats before it.
#pragma once

#include "base/json.h"

namespace rollmark {

inline constexpr int run_format_version = 1;
inline constexpr int head_format_version = 2;
inline constexpr int calibration_format_version = 1;

/// Rises whenever a built-in reward gives a stored rollout another score. A run that is resumed
/// under a later version scores its rollouts again.
inline constexpr int reward_version = 2;
/// That of a run.json.
int reward_version_of(const Json& manifest);

/// Throws an Error if a later release wrote this object.
void refuse_newer_format(const Json& stored, int newest_known);

}  // namespace rollmark
