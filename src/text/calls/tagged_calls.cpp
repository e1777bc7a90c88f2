// The forms that give each argument between tags. A value is bare text there, so only the tool's
// schema tells the text 42 from the number.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "text/calls/syntax.h"

namespace rollmark::calls {
namespace {

struct Tags {
  std::string_view key_open;
  std::string_view value_open;
  std::string_view value_close;
  std::string_view call_close;
  /// A newline stands on each side of a value.
  bool has_own_lines = false;
};

bool allows(const Json& schema, std::string_view type) {
  if (!schema.is_object()) return false;
  for (const Json& named : schema.value("type", Json())) {
    if (named == type) return true;
  }
  const auto is_text = [type](const Json& item) { return type == "string" && item.is_string(); };
  const auto allows_it = [type](const Json& option) { return allows(option, type); };
  return std::ranges::any_of(schema.value("enum", Json()), is_text) ||
         std::ranges::any_of(schema.value("anyOf", schema.value("oneOf", Json())), allows_it);
}

Json typed(std::string_view text, const Json& schema, const Json& tools) {
  const bool is_null = trimmed(text) == "null" || trimmed(text) == "None";
  if (is_null && allows(schema, "null")) return nullptr;
  if (allows(schema, "string")) return text;
  try {
    Reader reader{.rest = text, .tools = tools};
    Json value = read_literal(reader);
    return trimmed(reader.rest).empty() ? std::move(value) : Json(text);
  } catch (const Error&) {
    return text;
  }
}

/// Whether a value has swallowed what follows it, for want of its own closing tag.
bool runs_on(std::string_view value, const Tags& tags) {
  const auto has = [value](std::string_view start, std::string_view tag) {
    return value.find(fmt::format("{}{}", start, tag)) != value.npos;
  };
  return has("\n", tags.key_open) || has("\n", tags.call_close) ||
         has("</arg_key>", tags.value_open);
}

/// A closing tag ends the value only if the call goes on after it, so code may spell that tag.
std::string_view take_value(Reader& reader, const Tags& tags) {
  const std::string_view text = reader.rest;
  for (auto end = text.find(tags.value_close); end != text.npos;
       end = text.find(tags.value_close, end + 1)) {
    reader.rest = text.substr(end + tags.value_close.size());
    reader.skip_spaces();
    if (!reader.rest.starts_with(tags.key_open) && !reader.rest.starts_with(tags.call_close))
      continue;
    std::string_view value = text.substr(0, end);
    if (runs_on(value, tags)) break;
    if (tags.has_own_lines) consume(value, "\n");
    if (tags.has_own_lines && value.ends_with('\n')) value.remove_suffix(1);
    return value;
  }
  fail(ErrorCode::input, "{} or {} is missing", tags.value_close, tags.call_close);
}

void read_arguments(Reader& reader, std::string name, const Tags& tags) {
  const Json* parameters = reader.parameters_of(name);
  Json arguments = Json::object();
  while (reader.accept(tags.key_open)) {
    const std::string key = reader.take_until("\"<>");
    if (!reader.accept("</arg_key>")) reader.take_until(">");
    reader.expect(tags.value_open);
    const bool is_known = parameters != nullptr && parameters->contains(key);
    arguments[key] =
        typed(take_value(reader, tags), is_known ? (*parameters)[key] : Json(), reader.tools);
    if (arguments.size() > max_json_keys) fail(ErrorCode::input, "it has too many arguments");
  }
  reader.expect(tags.call_close);
  reader.add(std::move(name), arguments);
}

}  // namespace

void read_qwen_xml(Reader& reader) {
  reader.accept("<tool_call>");
  reader.expect("<function=");
  std::string name = reader.take_until("<>\n");
  reader.expect(">");
  read_arguments(reader, std::move(name),
                 {.key_open = "<parameter=",
                  .value_open = ">",
                  .value_close = "</parameter>",
                  .call_close = "</function>",
                  .has_own_lines = true});
  reader.accept("</tool_call>");
}

void read_glm(Reader& reader) {
  reader.expect("<tool_call>");
  read_arguments(reader, reader.take_until("<{\n"),
                 {.key_open = "<arg_key>",
                  .value_open = "<arg_value>",
                  .value_close = "</arg_value>",
                  .call_close = "</tool_call>"});
}

/// From V4.1, a space follows the prefix of each tag.
void read_dsml(Reader& reader) {
  reader.expect("<｜DSML｜");
  const std::string prefix = reader.rest.starts_with(' ') ? "｜DSML｜ " : "｜DSML｜";
  reader.expect("invoke name=\"");
  std::string name = reader.take_until("\"\n");
  reader.expect("\">");
  read_arguments(reader, std::move(name),
                 {.key_open = fmt::format("<{}parameter name=\"", prefix),
                  .value_open = ">",
                  .value_close = fmt::format("</{}parameter>", prefix),
                  .call_close = fmt::format("</{}invoke>", prefix)});
}

}  // namespace rollmark::calls
