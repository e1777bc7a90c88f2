#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rollmark {

/// Without the ASCII white space at either end.
std::string_view trimmed(std::string_view text);
/// Without these characters at either end.
std::string_view trimmed(std::string_view text, std::string_view dropped);

/// With ASCII letters in lower case. The length stays the same.
std::string lowered(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);
/// The separator must not be empty.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

/// As `find`, but quick also where the part starts with a common letter.
std::size_t find_text(std::string_view text, std::string_view part, std::size_t start = 0);

std::string replaced(std::string_view text, std::string_view from, std::string_view to);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

/// With a newline for each `\n`, which is how a shell passes one on.
std::string with_newlines(std::string_view text);

/// Reads true, false, yes, no, 1 or 0, in any letter case.
std::optional<bool> parse_truth(std::string_view text);

/// Reads a number of bytes that has a unit, such as 512MiB. It is from 1 to 2^60.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// Whether a byte of UTF-8 is not the first of its character.
constexpr bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

/// Of UTF-8.
std::size_t count_characters(std::string_view text);

/// Removes `start` from the front of `text`, if it is there.
constexpr bool consume(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

/// The start of a text, cut between characters and short enough for a message.
std::string excerpt(std::string_view text, std::size_t size = 60);

/// Levenshtein's, in bytes.
std::size_t edit_distance(std::string_view from, std::string_view to);

/// With a space for each control character, but for those `kept`, so that a text from the data
/// cannot steer a terminal.
std::string printable(std::string text, std::string_view kept = {});

/// The number that the whole text spells.
template <typename Number>
std::optional<Number> parse_number(std::string_view text, auto... base) {
  Number value{};
  const auto result = std::from_chars(text.begin(), text.end(), value, base...);
  if (result.ec != std::errc() || result.ptr != text.end()) return std::nullopt;
  return value;
}

}  // namespace rollmark
