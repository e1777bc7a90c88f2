#pragma once

#include <vector>

#include "math/read/lexeme.h"

namespace rollmark::math {

/// Spells a leading "all real numbers" in symbols, with any "positive" before it, and any "except"
/// or "such that" after it.
void replace_set_phrases(std::vector<Lexeme>& lexemes);

}  // namespace rollmark::math
