#include "math/read/numerals.h"

#include <algorithm>

#include "math/letters.h"

namespace rollmark::math {
namespace {

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = leading(text, is_digit);
  text.remove_prefix(digits.size());
  return digits;
}

/// Takes a separator that can only join groups of digits.
bool take_sure_separator(std::string_view& text) {
  for (const std::string_view mark : {"{,}", ",\\!", "\\,", "\\;", "\\ ", "\\!", "~", "'", " "}) {
    if (!consume(text, mark)) continue;
    if (mark.size() > 1) consume(text, " ");
    return true;
  }
  return false;
}

/// The digits of ",234,567", or of India's ",23,456", if that is all that the commas hold.
std::string comma_groups(std::string_view& text) {
  std::string_view rest = text;
  std::string digits;
  std::vector<std::size_t> sizes;
  while (rest.starts_with(',') && is_digit(char_at(rest, 1))) {
    rest.remove_prefix(1);
    const std::string_view group = take_digits(rest);
    digits += group;
    sizes.push_back(group.size());
  }
  const bool is_western = std::ranges::all_of(sizes, [](std::size_t size) { return size == 3; });
  const bool is_indian = sizes.size() == 2 && sizes[0] == 2 && digits.ends_with("000");
  if (!is_western && !is_indian) return "";
  text = rest;
  return digits;
}

void take_thousands(std::string_view& text, NumeralPlace place, Doubts& doubts,
                    std::string& digits) {
  if (digits.empty() || digits.size() > 3 || digits[0] == '0') return;
  for (std::string_view rest = text; take_sure_separator(rest); rest = text) {
    if (leading(rest, is_digit).size() != 3) return;
    digits += take_digits(rest);
    text = rest;
  }
  std::string_view rest = text;
  // No item of a list is spelled with a leading zero.
  if (digits.size() > 3 || (place.among_items && !text.starts_with(",0"))) return;
  const std::string groups = comma_groups(rest);
  if (groups.empty() || (groups[0] != '0' && doubts.grants(Doubt::comma_separates))) return;
  digits += groups;
  text = rest;
}

bool take_decimal_mark(std::string_view& text, NumeralPlace place, Doubts& doubts) {
  if (text.starts_with("{,}") && is_digit(char_at(text, 3))) return consume(text, "{,}");
  if (text.starts_with(',') && !place.among_items) {
    std::string_view rest = text.substr(1);
    const bool is_last = !take_digits(rest).empty() && !is_any_of(char_at(rest, 0), ",.");
    return is_last && doubts.grants(Doubt::decimal_comma) && consume(text, ",");
  }
  return !text.starts_with("..") && consume(text, ".");
}

/// Takes `\command{12}` or `\command 1`, and returns the digits.
std::string_view take_marked_digits(std::string_view& text, std::string_view command) {
  std::string_view rest = text;
  if (!consume(rest, command)) return "";
  consume(rest, " ");
  const bool is_braced = consume(rest, "{");
  const std::string_view digits = take_digits(rest);
  if (digits.empty() || (is_braced && !consume(rest, "}"))) return "";
  text = rest;
  return digits;
}

/// The block that a decimal ends in at least twice, as 6 in 0.166.
std::string repeating_end(std::string_view fraction) {
  constexpr std::size_t longest_block = 30;
  std::string_view best;
  std::size_t most_covered = 0;
  for (std::size_t size = 1; size <= std::min(longest_block, fraction.size() / 2); ++size) {
    std::size_t covered = size;
    while (covered < fraction.size() && fraction.rbegin()[std::ptrdiff_t(covered)] ==
                                            fraction.rbegin()[std::ptrdiff_t(covered - size)]) {
      ++covered;
    }
    if (covered < 2 * size || covered <= most_covered) continue;
    most_covered = covered;
    best = fraction.substr(fraction.size() - size);
  }
  return std::string(best);
}

std::string take_dotted_digits(std::string_view& text) {
  std::string block(take_marked_digits(text, "\\dot"));
  while (!block.empty()) {
    std::string_view rest = text;
    const std::string_view between = take_digits(rest);
    const std::string_view last = take_marked_digits(rest, "\\dot");
    if (last.empty()) break;
    block.append(between).append(last);
    text = rest;
  }
  return block;
}

/// A combining overline follows its digit, so the first one is already in `fraction`.
std::string take_overlined_digits(std::string_view& text, std::string& fraction) {
  if (fraction.empty() || !consume(text, "\\repeats ")) return "";
  std::string block(1, fraction.back());
  fraction.pop_back();
  while (is_digit(char_at(text, 0))) {
    block += take_digits(text);
    consume(text, "\\repeats ");
  }
  return block;
}

std::string take_repeating_digits(std::string_view& text, std::string& fraction) {
  for (const std::string_view command : {"\\overline", "\\bar"}) {
    if (const auto block = take_marked_digits(text, command); !block.empty()) {
      return std::string(block);
    }
  }
  if (std::string_view rest = text; consume(rest, "(")) {
    const std::string_view block = take_digits(rest);
    if (block.empty() || !consume(rest, ")")) return "";
    text = rest;
    return std::string(block);
  }
  for (const std::string_view dots : {"...", "\\ldots", "\\dots", "\\cdots"}) {
    if (consume(text, dots)) return repeating_end(fraction);
  }
  return text.starts_with("\\dot") ? take_dotted_digits(text)
                                   : take_overlined_digits(text, fraction);
}

}  // namespace

std::string take_numeral(std::string_view& text, NumeralPlace place, Doubts& doubts) {
  std::string whole(take_digits(text));
  place.among_items |= place.is_argument;
  if (!place.is_argument) take_thousands(text, place, doubts, whole);
  if (!take_decimal_mark(text, place, doubts)) return whole;

  std::string fraction(take_digits(text));
  while (text.starts_with("\\,") && is_digit(char_at(text, 2))) {
    text.remove_prefix(2);
    fraction += take_digits(text);
  }
  const std::string block = take_repeating_digits(text, fraction);
  if (whole.empty()) whole = "0";
  if (!block.empty()) return whole + '.' + fraction + '(' + block + ')';
  return fraction.empty() ? whole : whole + '.' + fraction;
}

}  // namespace rollmark::math
