// What a row holds for its tools, and about its use of them.
#pragma once

#include <optional>

#include "base/json.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// A rollout's field only in a run with tools. In any other, an input column may have this name.
inline constexpr const char* tool_use_field = "tool_use";

/// An object with an object for some of the tools, from `tools_kwargs` or from verl's
/// `extra_info.tools_kwargs`. Throws if the column has another shape.
Json tools_kwargs_of(const Json& row);

Json tool_use_to_json(const ToolUse& use);

/// Nothing if the row has no such field of ours.
std::optional<ToolUse> stored_tool_use(const Json& row);

/// Whether the row is a rollout in which a call was answered.
bool has_calls(const Json& row);

}  // namespace rollmark
