#include "environment/mcp/content.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "io/columns.h"

namespace rollmark {

std::string schema_of_listed_tool(const Json& tool) {
  const Json description = tool.value("description", Json());
  const Json function = {
      {"name", tool.at("name")},
      {"description", description.is_string() ? description : Json("")},
      {"parameters", tool.value("inputSchema", tool.value("input_schema", Json::object()))}};
  return dump_json({{"type", "function"}, {"function", function}});
}

ToolResult result_of_mcp_call(const Json& result) {
  std::vector<std::string> texts;
  for (const Json& item : result.value("content", Json())) {
    const Json& holder = item.contains("resource") ? item["resource"] : item;
    texts.push_back(holder.contains("text") ? text_of(holder["text"])
                                            : fmt::format("[{}]", text_of(item.at("type"))));
  }
  const Json structured = result.value("structuredContent", Json());
  if (texts.empty() && !structured.is_null()) texts.push_back(dump_json(structured));
  const bool has_failed = result.value("isError", result.value("is_error", Json())) == true;
  return {.text = joined(texts, "\n"), .status = has_failed ? CallStatus::error : CallStatus::ok};
}

}  // namespace rollmark
