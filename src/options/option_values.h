// Option values to and from JSON. Each reader also takes the text that a command line gives, and
// throws an Error that says what it expects.
#pragma once

#include <fmt/ranges.h>

#include <cmath>
#include <concepts>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/spec.h"
#include "base/strings.h"
#include "io/columns.h"
#include "rollout/names.h"
#include "strategy/kinds.h"

namespace rollmark::option_values {

[[noreturn]] inline void expected(std::string_view what, const Json& value) {
  fail(ErrorCode::usage, "expected {}, not \"{}\".", what, excerpt(text_of(value)));
}

/// A number of bytes, written with a unit.
template <typename Number>
struct ByteSize {
  Number& bytes;
};

/// Each is a spec's text or, in a config file, a table.
template <typename Texts>
struct SpecList {
  Texts& specs;
};

template <typename Text>
struct OneSpec {
  Text& spec;
};

/// The text of one or, in a config file, a table.
template <typename Text>
struct JsonObject {
  Text& text;
};

inline void read(const Json& value, std::string& into) {
  if (!value.is_string()) expected("a text", value);
  into = value;
}

inline void read(const Json& value, bool& into) {
  if (!value.is_boolean()) expected("true or false", value);
  into = value;
}

template <std::integral Number>
void read(const Json& value, Number& into) {
  const auto number = parse_number<Number>(text_of(value));
  if (!number) {
    expected(fmt::format("a whole number from 0 to {}", std::numeric_limits<Number>::max()), value);
  }
  into = *number;
}

inline void read(const Json& value, double& into) {
  const auto number = parse_number<double>(text_of(value));
  if (!number || !std::isfinite(*number)) expected("a number", value);
  into = *number;
}

template <typename Enum>
  requires std::is_enum_v<Enum>
void read(const Json& value, Enum& into) {
  const auto found = from_name<Enum>(lowered(text_of(value)));
  if (!found) expected(fmt::format("one of {}", fmt::join(names_of(Enum{}), ", ")), value);
  into = *found;
}

inline void read(const Json& value, Shard& into) {
  const std::string text = text_of(value);
  const auto parts = split(text, '/');
  const auto index = parse_number<int>(parts.front());
  const auto count = parse_number<int>(parts.back());
  if (parts.size() != 2 || !index || !count) expected("I/N, such as 0/4", value);
  into = {.index = *index, .count = *count};
}

inline void read(const Json& value, ByteSize<std::uint64_t> into) {
  if (value.is_null()) return;
  const auto bytes = parse_size(text_of(value));
  if (!bytes) expected("a size with a unit, such as 512MiB or 4GiB", value);
  into.bytes = *bytes;
}

inline void read(const Json& value, JsonObject<std::string> into) {
  const bool is_spelled = value.is_string() && Json::accept(text_of(value));
  const Json object = is_spelled ? parse_json(text_of(value)) : value;
  if (!object.is_object() && !object.is_null())
    expected(R"(a JSON object, such as {"enable_thinking": false})", value);
  into.text = object.empty() ? "" : dump_json(object);
}

template <typename Value>
void read(const Json& value, std::optional<Value>& into) {
  into.reset();
  if (!value.is_null()) read(value, into.emplace());
}

/// A list, or one value.
template <typename Value>
void read(const Json& value, std::vector<Value>& into) {
  into.clear();
  for (const Json& item : value) read(item, into.emplace_back());
}

inline void read(const Json& value, SpecList<std::vector<std::string>> into) {
  into.specs.clear();
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    read(item.is_object() ? Json(spec_from_table(item)) : item, into.specs.emplace_back());
  }
}

inline void read(const Json& value, OneSpec<std::string> into) {
  read(value.is_object() ? Json(spec_from_table(value)) : value, into.spec);
}

template <typename Value>
Json write(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else {
    return value;
  }
}

inline Json write(SpecList<const std::vector<std::string>> list) { return list.specs; }

inline Json write(JsonObject<const std::string> object) {
  return object.text.empty() ? Json() : Json(object.text);
}

inline Json write(OneSpec<const std::string> one) { return one.spec; }

inline Json write(const Shard& shard) { return fmt::format("{}/{}", shard.index, shard.count); }

inline Json write(ByteSize<const std::uint64_t> size) {
  constexpr std::uint64_t mebibyte = 1 << 20;
  if (size.bytes == 0) return nullptr;
  if (size.bytes % mebibyte == 0) return fmt::format("{}MiB", size.bytes / mebibyte);
  return fmt::format("{}B", size.bytes);
}

template <typename Value>
Json write(const std::optional<Value>& value) {
  return value ? write(*value) : Json();
}

}  // namespace rollmark::option_values
