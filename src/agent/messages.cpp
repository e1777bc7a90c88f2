#include "agent/messages.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "rollout/messages.h"

namespace rollmark::agent {
namespace {

std::string text_of_content(const Json& content) {
  if (content.is_null()) return "";
  if (!content.is_array()) return content;
  std::vector<std::string> texts;
  for (const Json& part : content) {
    if (!part.contains("text"))
      fail(ErrorCode::input, "only text is supported, and it has {}", excerpt(dump_json(part)));
    texts.push_back(part["text"]);
  }
  return joined(texts, "\n");
}

Json read_call(const Json& call) {
  const Json& function = call.at("function");
  Json arguments = function.value("arguments", Json::object());
  if (arguments.is_string()) {
    const std::string text = arguments;
    if (trimmed(text).empty()) arguments = Json::object();
    if (Json::accept(text)) arguments = parse_json(text);
  }
  return call_to_json(call.value("id", ""), function.at("name"), arguments);
}

Json field_of(const Message& message, const char* name) {
  return message.other_fields.empty() ? Json()
                                      : parse_json(message.other_fields).value(name, Json());
}

/// The other class of JSON values sorts its keys, and finds 1 equal to 1.0.
nlohmann::json functions_called(const Message& message) {
  nlohmann::json functions = nlohmann::json::array();
  for (const Json& call : field_of(message, "tool_calls"))
    functions.push_back(nlohmann::json::parse(dump_json(call["function"]), nullptr, false));
  return functions;
}

}  // namespace

Message read_message(const Json& given) {
  const std::string role = given.at("role");
  Message message{role == "developer" ? "system" : role,
                  text_of_content(given.value("content", Json()))};
  Json fields;
  if (std::ranges::count(std::array{"system", "user", "assistant", "tool"}, message.role) == 0)
    fail(ErrorCode::input, "the role \"{}\" is not supported", excerpt(role));
  for (const char* name : {"name", "tool_call_id"}) {
    if (const Json* value = find_member(given, name)) fields[name] = value->get<std::string>();
  }
  for (const char* name : {"reasoning", "reasoning_content"}) {
    if (given.value(name, Json()).is_string()) fields["reasoning_content"] = given[name];
  }
  for (const Json& call : given.value("tool_calls", Json()))
    fields["tool_calls"].push_back(read_call(call));
  if (!fields.is_null()) message.other_fields = dump_json(fields);
  return message;
}

bool has_same_calls(const Message& one, const Message& other) {
  return one.other_fields == other.other_fields || functions_called(one) == functions_called(other);
}

bool is_same_message(const Message& one, const Message& other) {
  return one.role == other.role && one.content == other.content && has_same_calls(one, other);
}

std::string reasoning_of(const Message& message) {
  const Json reasoning = field_of(message, "reasoning_content");
  return reasoning.is_string() ? reasoning.get<std::string>() : "";
}

}  // namespace rollmark::agent
