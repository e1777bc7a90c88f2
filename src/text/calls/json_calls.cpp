// The forms that give a call's arguments as JSON.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "text/calls/syntax.h"

namespace rollmark::calls {
namespace {

/// Up to the bracket that closes the first one. A tag inside a string does not end it.
std::string_view bracketed(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (in_string) {
      in_string = byte != '"';
      at += byte == '\\' ? 1 : 0;
    } else if (byte == '"') {
      in_string = true;
    } else if (byte == '{' || byte == '[') {
      ++depth;
    } else if ((byte == '}' || byte == ']') && --depth == 0) {
      return text.substr(0, at + 1);
    }
  }
  return text;
}

bool at_json(Reader& reader) {
  reader.skip_spaces();
  return reader.rest.starts_with('{') || reader.rest.starts_with('[');
}

Json read_json(Reader& reader) {
  if (!at_json(reader)) reader.expect("{");
  const std::string_view text = bracketed(reader.rest);
  reader.rest.remove_prefix(text.size());
  return parse_json(text);
}

std::string text_member(const Json& object, const char* key) {
  const bool is_text = object.contains(key) && object[key].is_string();
  return is_text ? object[key].get<std::string>() : "";
}

void add_object(Reader& reader, const Json& outer) {
  const bool is_wrapped = outer.contains("function") && outer["function"].is_object();
  const Json& call = is_wrapped ? outer["function"] : outer;
  if (!call.is_object()) fail(ErrorCode::input, "it is not a JSON object");
  Json arguments = call.value("arguments", call.value("parameters", Json()));
  if (arguments.is_null()) arguments = Json::object();
  // OpenAI's wire form, which some models have learned.
  if (arguments.is_string()) arguments = parse_json(arguments.get<std::string>());
  reader.add(text_member(call, "name"), arguments, text_member(outer, "id"));
}

/// One object with a name and arguments, or a list of them.
void read_objects(Reader& reader) {
  const Json value = read_json(reader);
  if (!value.is_array() || value.empty()) return add_object(reader, value);
  for (const Json& item : value) add_object(reader, item);
}

/// A model that stops right after its JSON has still made a whole call.
void expect_closer(Reader& reader, std::string_view closer) {
  if (!trimmed(reader.rest).empty()) reader.expect(closer);
}

bool has_key_first(Reader reader, std::initializer_list<std::string_view> keys) {
  const auto comes_next = [&reader](std::string_view key) { return reader.accept(key); };
  return consume(reader.rest, "{") && std::ranges::any_of(keys, comes_next);
}

}  // namespace

void read_hermes(Reader& reader) {
  reader.expect("<tool_call>");
  do {
    read_objects(reader);
  } while (at_json(reader));
  if (!reader.rest.starts_with("<tool_call>")) expect_closer(reader, "</tool_call>");
}

void read_granite(Reader& reader) {
  reader.expect("<|tool_call|>");
  read_objects(reader);
}

/// A JSON list or, in later models, `name[CALL_ID]id[ARGS]{...}` with the id optional.
void read_mistral(Reader& reader) {
  reader.expect("[TOOL_CALLS]");
  if (at_json(reader)) return read_objects(reader);
  std::string name = reader.take_until("[{\n");
  std::string id = reader.accept("[CALL_ID]") ? reader.take_until("[{\n") : "";
  reader.accept("[ARGS]");
  reader.add(std::move(name), read_json(reader), std::move(id));
}

/// `function<sep>name` and fenced JSON or, from V3.1, `name<sep>` and bare JSON.
void read_deepseek(Reader& reader) {
  reader.expect("<｜tool▁call▁begin｜>");
  std::string name = reader.take_until("<\n");
  reader.expect("<｜tool▁sep｜>");
  if (!at_json(reader)) name = reader.take_until("`{<\n");
  const bool is_fenced = reader.accept("```json") || reader.accept("```");
  reader.add(std::move(name), read_json(reader));
  if (is_fenced) reader.expect("```");
  expect_closer(reader, "<｜tool▁call▁end｜>");
}

/// With no tag to go by, JSON is a call if it looks like one: an answer may be JSON too.
bool starts_llama(const Reader& reader, bool starts_line) {
  const Reader ahead{.rest = reader.rest, .tools = reader.tools};
  if (!has_key_first(ahead, {R"("name")", R"("type")", R"("parameters")", R"("arguments")"}))
    return false;
  // Enough to hold the keys of any call, and a bound on the work at each brace.
  const std::string_view start = bracketed(reader.rest.substr(0, 2048));
  const auto has = [start](std::string_view text) { return start.find(text) != start.npos; };
  if (!has(R"("name")")) return false;
  const bool has_arguments = has(R"("parameters")") || has(R"("arguments")");
  const auto is_named = [&](const Json& tool) { return has(dump_json(tool["function"]["name"])); };
  if (std::ranges::any_of(reader.tools, is_named)) return starts_line || has_arguments;
  return starts_line && has_arguments;
}

void read_llama(Reader& reader) {
  if (reader.accept("<|python_tag|>") && reader.add_bare_code(reader.rest)) {
    reader.rest = "";
    return;
  }
  read_objects(reader);
  reader.accept(";");
}

}  // namespace rollmark::calls
