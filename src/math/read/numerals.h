// Numbers as people write them, in digits and in words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "math/read/lexeme.h"

namespace rollmark::math {

/// What stands around a numeral, where that decides what a comma in it means.
struct NumeralPlace {
  /// As in (1,200) or 1,2,300: a bare comma separates items.
  bool among_items = false;
  /// As in x^2,300 or \frac12: only digits belong to it.
  bool is_argument = false;
};

/// Takes a decimal from the start of the text, with its separators and repeating digits.
/// Returns it as the text of a number node.
std::string take_numeral(std::string_view& text, NumeralPlace place, Doubts& doubts);

/// Whether a word in lower case is, or starts, the name of a whole number.
bool is_number_word(std::string_view word);

/// Replaces "twenty-one" by 21, and "two thirds" by a fraction.
void replace_number_words(std::vector<Lexeme>& lexemes);

}  // namespace rollmark::math
