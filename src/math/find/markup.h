#pragma once

#include <string>
#include <string_view>

namespace rollmark::math {

/// So that "e.g." and "vs." end no sentence.
std::string without_abbreviation_points(std::string text);

/// Removes calculator notes such as <<2*3=6>>, code fences and struck-out text.
/// Tags, special tokens and Math-Shepherd's step tag
/// end their sentence and their line.
std::string without_markup(std::string_view marked);

/// Makes "\text{So } 5" read "So 5".
std::string without_text_commands(std::string_view text);

}  // namespace rollmark::math
