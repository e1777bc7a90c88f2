#include "base/json.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/file.h"
#include "base/strings.h"

namespace rollmark {
namespace {

constexpr auto replace_bad_bytes = Json::error_handler_t::replace;

/// Python's spelling: the shortest that reads back the same, and never like an integer.
void write_real(double number, std::string& out) {
  fmt::memory_buffer buffer;
  fmt::format_to(fmt::appender(buffer), FMT_COMPILE("{}"), number);
  const std::string_view text(buffer.data(), buffer.size());
  out += text;
  if (std::ranges::none_of(text, [](char mark) { return mark == '.' || mark == 'e'; })) out += ".0";
}

void write_array(const Json& array, std::string& out) {
  out += '[';
  const auto& items = array.get_ref<const Json::array_t&>();
  for (const Json& item : items) {
    if (&item != items.data()) out += ',';
    append_json(item, out);
  }
  out += ']';
}

void write_object(const Json& object, std::string& out) {
  out += '{';
  for (const auto& [key, item] : object.get_ref<const Json::object_t&>()) {
    if (&item != &object.front()) out += ',';
    append_json_string(key, out);
    out += ':';
    append_json(item, out);
  }
  out += '}';
}

/// The size of the string, with its quotes, at the start of valid JSON.
std::size_t string_size(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

/// Spells Python's NaN and Infinity as transformers 5 does. A null in their place would count as
/// absent, and a setting that is needed would silently get its default.
std::string with_tagged_floats(std::string_view text) {
  std::string tagged;
  while (!text.empty()) {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (consume(text, word)) tagged += fmt::format(R"({{"__float__":"{}"}})", word);
    }
    const std::string_view piece = text.substr(0, text.starts_with('"') ? string_size(text) : 1);
    tagged += piece;
    text.remove_prefix(piece.size());
  }
  return tagged;
}

}  // namespace

void append_json(const Json& value, std::string& out) {
  if (value.is_string()) {
    append_json_string(value.get_ref<const std::string&>(), out);
  } else if (value.is_array()) {
    write_array(value, out);
  } else if (value.is_object()) {
    write_object(value, out);
  } else if (is_long_number(value)) {
    out.append(value.get_binary().begin(), value.get_binary().end());
  } else if (value.is_number_float() && std::isfinite(value.get<double>())) {
    write_real(value.get<double>(), out);
  } else if (value.is_number_unsigned()) {
    out += fmt::format_int(value.get<std::uint64_t>()).c_str();
  } else if (value.is_number_integer()) {
    out += fmt::format_int(value.get<std::int64_t>()).c_str();
  } else {
    out += value.dump();
  }
}

bool is_long_number(const Json& value) { return value.is_binary(); }

std::optional<double> number_of(const Json& value) {
  if (value.is_number()) return value.get<double>();
  const std::string text = value.is_string() ? value.get<std::string>() : dump_json(value);
  const auto number = parse_number<double>(trimmed(text));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

const Json* find_member(const Json& object, std::string_view name) {
  const std::string wanted = lowered(name);
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    if (!value.is_null() && lowered(trimmed(key)) == wanted) return &value;
  }
  return nullptr;
}

std::int64_t count_at(const Json& value, const char* pointer) {
  const Json::json_pointer place(pointer);
  const bool is_count = value.contains(place) && value[place].is_number_integer();
  return is_count ? std::max<std::int64_t>(value[place].get<std::int64_t>(), 0) : 0;
}

Json number_or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

std::string dump_json(const Json& value) {
  std::string out;
  append_json(value, out);
  return out;
}

Json read_json_object(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  return at_place(path.string(), [&] {
    if (!parse_json(text).is_object()) fail(ErrorCode::input, "it does not hold a JSON object");
    try {
      // Settings are used as numbers, so their digits need not be kept.
      return Json::parse(with_tagged_floats(text));
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      fail(ErrorCode::input, "it holds a value that cannot be read ({}). Correct it.",
           excerpt(cause.substr(cause.find(' ') + 1), 200));
    }
  });
}

void refuse_other_encoding() {
  fail(ErrorCode::input, "the text is not UTF-8. Save the file as UTF-8.");
}

void write_json_file(const std::filesystem::path& path, const Json& value) {
  const std::string text = value.dump(2, ' ', false, replace_bad_bytes) + '\n';
  replace_file(path, [&](File& file) { file.append(text); });
}

}  // namespace rollmark
