#pragma once

#include <string>
#include <string_view>

namespace rollmark::math {

/// Spells Unicode math in LaTeX, and full-width characters in ASCII. Pictures become spaces.
/// Letters of other scripts, and bytes that are not UTF-8, stay as they are.
std::string without_unicode_math(std::string_view text);

/// The bytes of the text's first character.
std::string_view first_character(std::string_view text);

}  // namespace rollmark::math
