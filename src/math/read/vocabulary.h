// What LaTeX commands and plain words mean.
#pragma once

#include <optional>
#include <string_view>

#include "math/read/lexeme.h"

namespace rollmark::math {

/// Commands that set their argument as text, such as \text.
bool is_text_command(std::string_view name);
/// Commands that only change how their argument looks, such as \mathbf.
bool is_style_command(std::string_view name);
/// Commands whose argument is no part of the value, such as \hspace.
bool is_hiding_command(std::string_view name);
/// Commands that mean nothing, such as \left.
bool is_layout_command(std::string_view name);

/// Whether the grader gives a command any meaning, or knows that it has none.
bool is_known_command(std::string_view name);
bool is_greek_letter(std::string_view name);
/// "or", in any language that the grader knows.
bool is_or_word(std::string_view lower);

/// Any other command. One that is not known is a name.
Lexeme meaning_of_command(std::string_view name);

/// A run of letters that is an operator, a function or a constant, as sqrt and pi are.
std::optional<Lexeme> meaning_of_word(std::string_view word);

}  // namespace rollmark::math
