#include "rollout/messages.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {

Message message_from_json(Json fields) {
  const bool has_content = fields.contains("content") && !fields["content"].is_null();
  const bool has_body = has_content || fields.contains("tool_calls");
  if (!has_body || !fields["role"].is_string()) {
    fail(
        ErrorCode::input,
        R"(a message lacks its role or content. Write it as {{"role": "user", "content": "..."}}.)");
  }
  Message message{.role = fields["role"], .content = ""};
  fields.erase("role");
  if (fields["content"].is_string()) {
    message.content = fields["content"];
    fields.erase("content");
  }
  if (!fields.empty()) message.other_fields = dump_json(fields);
  return message;
}

std::vector<Message> messages_from_json(const Json& list) {
  std::vector<Message> messages;
  for (const Json& item : list) messages.push_back(message_from_json(item));
  return messages;
}

std::string message_text(const Message& message) {
  if (!message.content.empty() || message.other_fields.empty()) return message.content;
  std::string text;
  for (const Json& part : parse_json(message.other_fields).value("content", Json())) {
    if (part.contains("text") && part["text"].is_string()) text += part["text"].get<std::string>();
  }
  return text;
}

std::string dialogue_text(std::span<const Message> messages) {
  std::string text;
  for (const Message& message : messages) {
    if (message.role == "system") continue;
    text += message.role == "assistant" ? "\n\nAssistant: " : "\n\nHuman: ";
    text += message_text(message);
  }
  return text;
}

std::vector<Message> with_calls_as_text(std::span<const Message> messages) {
  std::vector<Message> turns;
  for (const Message& message : messages) {
    const bool is_result = message.role == "tool";
    std::string text = (is_result ? "[Result of a tool]\n" : "") + message_text(message);
    const Json fields =
        message.other_fields.empty() ? Json::object() : parse_json(message.other_fields);
    for (const Json& call : fields.value("tool_calls", Json()))
      text +=
          "\n[Call of a tool]\n" + dump_json(call.contains("function") ? call["function"] : call);
    const std::string role = is_result ? "user" : message.role;
    if (turns.empty() || turns.back().role != role) turns.push_back({role, ""});
    turns.back().content = trimmed(turns.back().content + "\n\n" + text, "\n");
  }
  return turns;
}

std::string prompt_text(std::span<const Message> messages) {
  while (messages.size() > 1 && messages[0].role == "system") messages = messages.subspan(1);
  if (messages.size() == 1) return message_text(messages[0]);
  return std::string(trimmed(dialogue_text(messages)));
}

Json messages_to_json(std::span<const Message> messages) {
  Json list = Json::array();
  for (const Message& message : messages) {
    Json fields;
    fields["role"] = message.role;
    fields["content"] = message.content;
    if (!message.other_fields.empty()) fields.update(parse_json(message.other_fields));
    list.push_back(std::move(fields));
  }
  return list;
}

std::string numbered_call_id(std::size_t number) { return fmt::format("call{:05}", number); }

Json call_to_json(const std::string& id, const std::string& name, const Json& arguments) {
  return {
      {"id", id}, {"type", "function"}, {"function", {{"name", name}, {"arguments", arguments}}}};
}

Json result_to_json(const std::string& id, const std::string& name, const std::string& text) {
  return {{"role", "tool"}, {"content", text}, {"tool_call_id", id}, {"name", name}};
}

}  // namespace rollmark
