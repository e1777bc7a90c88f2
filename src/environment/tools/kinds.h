// Each function takes the settings that it knows from the spec, and throws if one is wrong or the
// tool cannot work. docs/tools.md describes them.
#pragma once

#include <memory>

#include "base/spec.h"
#include "rollmark/environment.h"

namespace rollmark {

std::shared_ptr<Tool> make_calculator(Spec& spec);
std::shared_ptr<Tool> make_python_tool(Spec& spec, const std::stop_token& stop);
std::shared_ptr<Tool> make_http_tool(Spec& spec, const std::stop_token& stop);
std::shared_ptr<EnvironmentFactory> make_mcp_tools(Spec& spec, const std::stop_token& stop);
std::shared_ptr<EnvironmentFactory> make_openenv(Spec& spec, const std::stop_token& stop);

/// Reads `timeout`, `max_output` and `concurrency`.
ToolLimits take_limits(Spec& spec, const ToolLimits& defaults);

}  // namespace rollmark
