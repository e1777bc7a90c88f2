#include <simdjson.h>

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/json.h"
#include "base/strings.h"

namespace rollmark {
namespace {

using Value = simdjson::ondemand::value;

/// A thread keeps its buffers, and a server has many threads.
constexpr std::size_t largest_kept_buffer = 1 << 18;

Json read_value(Value value, std::size_t depth);

void check_depth(std::size_t depth) {
  if (depth > max_json_depth)
    fail(ErrorCode::input, "values are nested more than {} deep", max_json_depth);
}

/// Python writes a missing number as NaN, which JSON lacks.
bool is_pythons_own(std::string_view token) {
  return token == "NaN" || token == "Infinity" || token == "-Infinity";
}

/// JSON's grammar of numbers, with no limit on their size.
bool is_number(std::string_view token) {
  const auto skip = [&token](char one, char other) {
    const bool is_there = token.starts_with(one) || token.starts_with(other);
    if (is_there) token.remove_prefix(1);
    return is_there;
  };
  const auto skip_digits = [&token] {
    const std::size_t size = token.size();
    while (!token.empty() && token[0] >= '0' && token[0] <= '9') token.remove_prefix(1);
    return token.size() < size;
  };
  consume(token, "-");
  if (!consume(token, "0") && !skip_digits()) return false;
  if (consume(token, ".") && !skip_digits()) return false;
  if (!skip('e', 'E')) return token.empty();
  skip('+', '-');
  return skip_digits() && token.empty();
}

Json read_atom(std::string_view token) {
  if (token == "null" || is_pythons_own(token)) return nullptr;
  if (token == "true" || token == "false") return token == "true";
  if (!is_number(token)) throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
  if (const auto whole = parse_number<std::uint64_t>(token)) return *whole;
  if (const auto whole = parse_number<std::int64_t>(token)) return *whole;
  const auto real = parse_number<double>(token);
  if (real && dump_json(*real) == token) return *real;
  return Json::binary({token.begin(), token.end()});
}

Json read_object(simdjson::ondemand::object object, std::size_t depth) {
  Json result = Json::object();
  // An ordered object copies its members, whole, each time it grows.
  const std::size_t size = object.count_fields();
  if (size > max_json_keys)
    fail(ErrorCode::input, "an object has more than {} keys", max_json_keys);
  result.get_ref<Json::object_t&>().reserve(size + (depth == 2 ? 3 : 0));
  for (auto field : object) {
    const std::string key(field.unescaped_key(/*allow_replacement=*/true).value());
    result[key] = read_value(field.value(), depth + 1);
  }
  return result;
}

Json read_value(Value value, std::size_t depth) {
  const char first = value.raw_json_token()[0];
  if (first == '"') return value.get_string(/*allow_replacement=*/true).value();
  if (first != '{' && first != '[') return read_atom(trimmed(value.raw_json_token()));
  check_depth(depth - 1);
  if (first == '{') return read_object(value.get_object(), depth);
  Json::array_t list;
  for (auto item : value.get_array()) list.push_back(read_value(item.value(), depth + 1));
  return list;
}

/// simdjson does not say where a text goes wrong, so the slower library is asked.
[[noreturn]] void explain(std::string_view text) {
  try {
    const auto drop_values = [](int depth, nlohmann::json::parse_event_t event,
                                const nlohmann::json&) {
      check_depth(depth);
      return event != nlohmann::json::parse_event_t::value;
    };
    std::ignore = nlohmann::json::parse(text, drop_values);
  } catch (const Json::parse_error& error) {
    // Its text runs "[id] parse error at ...: while parsing ... - cause; last read: ...".
    std::string_view cause = error.what();
    cause = cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 300));
    if (const auto dash = cause.find(" - "); dash != std::string_view::npos) {
      cause.remove_prefix(dash + 3);
    }
    fail(ErrorCode::input, "not valid JSON at byte {} ({})", error.byte, cause);
  } catch (const Json::exception& error) {
    fail(ErrorCode::input, "not valid JSON ({})", excerpt(error.what()));
  }
  fail(ErrorCode::input, "not valid JSON");
}

}  // namespace

Json parse_json(std::string_view text) {
  thread_local simdjson::ondemand::parser kept;
  simdjson::ondemand::parser passing;
  simdjson::ondemand::parser& parser = text.size() <= largest_kept_buffer ? kept : passing;
  // Inside an array, a lone number or string is a value like any other.
  std::string padded;
  padded.reserve(text.size() + 2 + simdjson::SIMDJSON_PADDING);
  padded.append("[").append(text).append("]");
  try {
    simdjson::ondemand::document document = parser.iterate(padded);
    Json list = read_value(document.get_value(), 1);
    if (list.size() == 1 && document.at_end()) return std::move(list[0]);
  } catch (const simdjson::simdjson_error&) {
    explain(text);
  }
  explain(text);
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

void append_json_string(std::string_view text, std::string& out) {
  if (!is_utf8(text)) {
    out += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
    return;
  }
  thread_local simdjson::builder::string_builder builder;
  out += '"';
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), largest_kept_buffer))) {
    builder.clear();
    builder.escape_and_append(text.substr(0, largest_kept_buffer));
    out += builder.view().value();
  }
  out += '"';
}

}  // namespace rollmark
