#include "text/calls/harmony.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "text/calls/syntax.h"

namespace rollmark::calls {
namespace {

/// The word that follows `key` in a header. Empty if it has no such key.
std::string field(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  if (at == header.npos) return "";
  header = trimmed(header.substr(at + key.size()));
  return std::string(header.substr(0, header.find_first_of("< \n")));
}

std::string_view without_end_tag(std::string_view body) {
  for (const std::string_view tag : {"<|call|>", "<|end|>", "<|return|>"}) {
    if (body.ends_with(tag)) return body.substr(0, body.size() - tag.size());
  }
  return body;
}

/// False if the call is broken.
bool add_call(Reader& reader, std::string_view recipient, std::string_view body) {
  if (recipient == "python" && reader.add_bare_code(body)) return true;
  consume(recipient, "functions.");
  try {
    reader.add(std::string(recipient), trimmed(body).empty() ? Json::object() : parse_json(body));
    return true;
  } catch (const Error& error) {
    reader.calls.push_back({.name = excerpt(recipient), .fault = error.what()});
    return false;
  }
}

}  // namespace

ParsedTurn parse_harmony(std::string_view text, const Json& tools) {
  constexpr std::string_view body_tag = "<|message|>";
  ParsedTurn turn{.content = "", .answer = "", .reasoning = "", .calls = {}, .has_channels = true};
  Reader reader{.rest = "", .tools = tools};
  for (const std::string_view message : split(text, "<|start|>")) {
    const std::size_t at = message.find(body_tag);
    const std::string_view header = message.substr(0, at == message.npos ? 0 : at);
    const std::string_view body =
        without_end_tag(message.substr(at == message.npos ? 0 : at + body_tag.size()));
    const std::string recipient = field(header, "to=");
    if (!recipient.empty() && add_call(reader, recipient, body)) continue;
    const bool is_reasoning = field(header, "<|channel|>") == "analysis";
    (is_reasoning ? turn.reasoning : turn.content) += body;
    if (!is_reasoning && recipient.empty()) turn.answer += body;
  }
  turn.calls = std::move(reader.calls);
  return turn;
}

}  // namespace rollmark::calls
