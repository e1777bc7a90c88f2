// Option values to and from JSON. Each reader also takes the text that a command line gives, and
// throws an Error that says what it expects.
#pragma once

#include <fmt/ranges.h>

#include <cmath>
#include <concepts>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/names.h"
#include "core/strings.h"
#include "io/columns.h"
#include "reward/reward_spec.h"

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
struct RewardList {
  Texts& specs;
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
  static const std::map<std::string, double, std::less<>> units{
      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},     {"tb", 1e12},
      {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}, {"k", 0x1p10},
      {"m", 0x1p20},   {"g", 0x1p30},   {"t", 0x1p40}};
  if (value.is_null()) return;
  const std::string text = lowered(text_of(value));
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = units.find(trimmed(std::string_view(text).substr(digits)));
  const double count = parse_number<double>(text.substr(0, digits)).value_or(0);
  const double bytes = unit == units.end() ? 0 : count * unit->second;
  if (bytes < 1 || bytes > 0x1p60) expected("a size with a unit, such as 512MiB or 4GiB", value);
  into.bytes = static_cast<std::uint64_t>(bytes);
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

inline void read(const Json& value, RewardList<std::vector<std::string>> into) {
  into.specs.clear();
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    read(item.is_object() ? Json(spec_from_table(item)) : item, into.specs.emplace_back());
  }
}

template <typename Value>
Json write(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else {
    return value;
  }
}

inline Json write(RewardList<const std::vector<std::string>> list) { return list.specs; }

inline Json write(const Shard& shard) { return fmt::format("{}/{}", shard.index, shard.count); }

inline Json write(ByteSize<const std::uint64_t> size) {
  return size.bytes == 0 ? Json() : Json(fmt::format("{}B", size.bytes));
}

template <typename Value>
Json write(const std::optional<Value>& value) {
  return value ? write(*value) : Json();
}

}  // namespace rollmark::option_values
