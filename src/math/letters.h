// Classes of ASCII characters, the same in every locale.
#pragma once

#include <algorithm>
#include <string_view>

#include "base/strings.h"
#include "math/word_list.h"

namespace rollmark::math {

inline constexpr auto npos = std::string_view::npos;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_upper(c) || is_lower(c); }
constexpr bool is_alphanumeric(char c) { return is_digit(c) || is_letter(c); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_ascii(char c) { return (c & 0x80) == 0; }

/// A plain loop, which the compiler unrolls, where `find` would call memchr.
constexpr bool is_any_of(char c, std::string_view set) {
  for (const char member : set) {
    if (member == c) return true;
  }
  return false;
}

/// The character at an index, or NUL outside the text.
constexpr char char_at(std::string_view text, std::size_t index) {
  return index < text.size() ? text[index] : '\0';
}

/// The longest start of the text whose characters all pass the test.
constexpr std::string_view leading(std::string_view text, auto test) {
  return text.substr(0, std::ranges::find_if_not(text, test) - text.begin());
}

constexpr bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

}  // namespace rollmark::math
