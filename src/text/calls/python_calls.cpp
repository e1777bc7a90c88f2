// Calls written as in Python: [weather(city='Oslo'), add(1, 2)]. Only literals are read.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "text/calls/syntax.h"

namespace rollmark::calls {
namespace {

std::string take_word(Reader& reader) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";
  reader.skip_spaces();
  const std::string_view word = reader.rest.substr(0, reader.rest.find_first_not_of(letters));
  reader.rest.remove_prefix(word.size());
  return std::string(word);
}

/// Appends JSON's spelling of the escape that follows a backslash, and removes that from `rest`.
void translate_escape(std::string_view& rest, std::string& json) {
  constexpr std::string_view shared = "\\\"bfnrtu";
  const auto code = parse_number<unsigned>(rest.substr(1, rest[0] == 'U' ? 8 : 2), 16);
  if (shared.find(rest[0]) != shared.npos) {
    json.append("\\").append(rest.substr(0, 1));
    rest.remove_prefix(1);
  } else if (consume(rest, "'")) {
    json += '\'';
  } else if (code && (rest[0] == 'x' || rest[0] == 'U')) {
    const unsigned above = *code - 0x10000;
    json += *code < 0x10000 ? fmt::format("\\u{:04x}", *code)
                            : fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + (above >> 10),
                                          0xDC00 + (above & 0x3FF));
    rest.remove_prefix(std::min<std::size_t>(rest[0] == 'U' ? 9 : 3, rest.size()));
  } else if (!consume(rest, "\n")) {
    json += "\\\\";
  }
}

/// A line break may stand in any string, since templates write one there unescaped.
Json read_string(Reader& reader, bool is_raw) {
  std::string_view& rest = reader.rest;
  const std::string triple(3, rest[0]);
  const std::string_view quote = rest.substr(0, rest.starts_with(triple) ? 3 : 1);
  rest.remove_prefix(quote.size());
  std::string json = "\"";
  while (!consume(rest, quote)) {
    if (rest.empty()) fail(ErrorCode::input, "a string is not closed");
    const auto byte = static_cast<unsigned char>(rest[0]);
    rest.remove_prefix(1);
    if (byte == '\\' && !is_raw && !rest.empty()) {
      translate_escape(rest, json);
    } else if (byte < ' ' || byte == '"' || byte == '\\') {
      json += fmt::format("\\u{:04x}", byte);
    } else {
      json += static_cast<char>(byte);
    }
  }
  return parse_json(json + '"');
}

/// Calls `read_item` up to the closing bracket. A last comma is allowed.
void read_items(Reader& reader, std::string_view closer, const auto& read_item) {
  while (!reader.accept(closer)) {
    read_item();
    if (!reader.accept(",")) return reader.expect(closer);
  }
}

Json read_dict(Reader& reader, std::size_t depth) {
  Json object = Json::object();
  read_items(reader, "}", [&] {
    const Json key = read_literal(reader, depth + 1);
    reader.expect(":");
    object[key.is_string() ? key.get<std::string>() : dump_json(key)] =
        read_literal(reader, depth + 1);
    if (object.size() > max_json_keys) fail(ErrorCode::input, "it has too many keys");
  });
  return object;
}

Json read_word(Reader& reader) {
  const std::string_view start = reader.rest;
  const std::string word = take_word(reader);
  if (word == "True" || word == "true") return true;
  if (word == "False" || word == "false") return false;
  if (word == "None" || word == "null") return nullptr;
  const std::string digits = replaced(trimmed(word, "+"), "_", "");
  const auto number = number_of(digits);
  if (!number) fail(ErrorCode::input, "\"{}\" is not a literal value", excerpt(start, 20));
  return Json::accept(digits) ? parse_json(digits) : Json(*number);
}

/// An argument with no keyword takes the name that the schema has in its place.
std::string take_keyword(Reader& reader, const Json* parameters, std::size_t place) {
  const std::string_view start = reader.rest;
  std::string word = take_word(reader);
  if (!word.empty() && reader.accept("=")) return word;
  reader.rest = start;
  if (parameters == nullptr) return std::to_string(place);
  if (place >= parameters->size()) fail(ErrorCode::input, "it has too many arguments");
  return std::next(parameters->begin(), static_cast<std::ptrdiff_t>(place)).key();
}

/// Whether the text after a quote goes on with the call, and not with the string.
bool ends_argument(Reader after, const Json* parameters) {
  if (after.accept(","))
    return parameters != nullptr && parameters->contains(take_word(after)) && after.accept("=");
  if (!after.accept(")")) return false;
  if (after.accept(",")) return after.parameters_of(take_word(after)) != nullptr;
  return after.accept("]") && (after.accept("<|") || trimmed(after.rest).empty());
}

/// As LFM2's template writes a string: between single quotes, with nothing escaped.
Json read_unescaped(Reader& reader, const Json* parameters) {
  if (!reader.accept("'")) return read_literal(reader);
  const std::string_view text = reader.rest;
  for (auto end = text.find('\''); end != text.npos; end = text.find('\'', end + 1)) {
    reader.rest = text.substr(end + 1);
    if (ends_argument({.rest = reader.rest, .tools = reader.tools}, parameters))
      return text.substr(0, end);
  }
  fail(ErrorCode::input, "a string is not closed");
}

void read_call(Reader& reader, bool is_unescaped = false) {
  std::string name = take_word(reader);
  reader.expect("(");
  const Json* parameters = reader.parameters_of(name);
  Json arguments = Json::object();
  read_items(reader, ")", [&] {
    const std::string key = take_keyword(reader, parameters, arguments.size());
    arguments[key] = is_unescaped ? read_unescaped(reader, parameters) : read_literal(reader);
    if (arguments.size() > max_json_keys) fail(ErrorCode::input, "it has too many arguments");
  });
  reader.add(std::move(name), arguments);
}

void read_list(Reader& reader, bool may_be_unescaped) {
  const std::string_view start = reader.rest;
  const std::size_t count = reader.calls.size();
  try {
    read_items(reader, "]", [&] { read_call(reader); });
  } catch (const Error&) {
    if (!may_be_unescaped) throw;
    reader.rest = start;
    reader.calls.resize(count);
    read_items(reader, "]", [&] { read_call(reader, /*is_unescaped=*/true); });
  }
}

}  // namespace

Json read_literal(Reader& reader, std::size_t depth) {
  if (depth > most_depth) fail(ErrorCode::input, "values are nested more than {} deep", most_depth);
  reader.skip_spaces();
  const bool is_raw = reader.rest.starts_with("r'") || reader.rest.starts_with("r\"");
  if (is_raw) reader.rest.remove_prefix(1);
  if (reader.rest.starts_with('\'') || reader.rest.starts_with('"'))
    return read_string(reader, is_raw);
  if (reader.accept("{")) return read_dict(reader, depth);
  const bool is_tuple = reader.accept("(");
  if (!is_tuple && !reader.accept("[")) return read_word(reader);
  Json list = Json::array();
  read_items(reader, is_tuple ? ")" : "]",
             [&] { list.push_back(read_literal(reader, depth + 1)); });
  return list;
}

/// An answer such as [sqrt(2), 3] is no call: it names no tool, and no argument.
bool starts_python(const Reader& reader, bool starts_line) {
  Reader ahead{.rest = reader.rest, .tools = reader.tools};
  if (!consume(ahead.rest, "[")) return false;
  const std::string name = take_word(ahead);
  if (name.empty() || !consume(ahead.rest, "(")) return false;
  if (reader.parameters_of(name) != nullptr) return true;
  return starts_line && !take_word(ahead).empty() && ahead.accept("=");
}

void read_python(Reader& reader) {
  const bool may_be_unescaped = reader.rest.starts_with("<|tool_call_start|>");
  if (reader.rest.starts_with('<')) reader.rest.remove_prefix(reader.rest.find('>') + 1);
  if (reader.accept("[")) return read_list(reader, may_be_unescaped);
  do {
    read_call(reader);
    reader.accept(",");
    reader.skip_spaces();
  } while (!reader.rest.empty() && !reader.rest.starts_with('<'));
}

}  // namespace rollmark::calls
