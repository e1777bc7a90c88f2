// The versions of what users store. Every release opens all the formats before it.
#pragma once

#include "core/json.h"

namespace rollmark {

inline constexpr int run_format_version = 1;
inline constexpr int head_format_version = 1;
inline constexpr int calibration_format_version = 1;

/// Throws an Error if a later release wrote this object.
void refuse_newer_format(const Json& stored, int newest_known);

}  // namespace rollmark
