#pragma once

#include <string_view>
#include <vector>

#include "math/read/lexeme.h"

namespace rollmark::math {

/// Splits LaTeX or plain math into lexemes, and drops all that is only layout.
/// Throws Unreadable if its braces do not pair.
std::vector<Lexeme> lex(std::string_view text, Doubts& doubts);

}  // namespace rollmark::math
