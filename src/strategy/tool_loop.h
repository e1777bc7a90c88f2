#pragma once

#include <span>
#include <vector>

#include "environment/tools/toolbox.h"
#include "strategy/rollout.h"
#include "text/tool_format.h"

namespace rollmark {

/// Each rollout with tools has a thread, and may hold a connection.
inline constexpr int most_tool_rollouts = 256;

struct ToolSetup {
  const Toolbox& toolbox;
  const ToolFormat& format;
  int max_turns;
};

/// As `sample`, but the model may call tools. No rollout waits for another. `kwargs` is the row's
/// `tools_kwargs`, or null. Every instance has been released when it returns or throws.
std::vector<Trajectory> sample_with_tools(const Policy& policy, const ToolSetup& tools,
                                          const Problem& problem, const Json& kwargs,
                                          std::span<const int> numbers);

}  // namespace rollmark
