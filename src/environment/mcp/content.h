#pragma once

#include <string>

#include "base/json.h"
#include "rollmark/tool.h"

namespace rollmark {

/// An OpenAI function schema, from a tool as MCP or OpenEnv lists it.
std::string schema_of_listed_tool(const Json& tool);

/// From MCP's result of a call. What is no text, such as an image, is named by its type.
ToolResult result_of_mcp_call(const Json& result);

}  // namespace rollmark
