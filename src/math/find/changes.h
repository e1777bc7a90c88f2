// Words around a value that make another value of it.
#pragma once

#include <string_view>

#include "math/find/prose.h"

namespace rollmark::math {

/// Whether the clause before a value ends in "twice", "half of" or "the square root of".
bool operates_on_value(Pieces clause);

/// Whether what follows a value changes it: "tenths", "more than n", "reduced by a third".
bool is_changed_by(Pieces after, std::string_view value);

/// A word that cannot say what the number before it counts: "added", "split", "short".
bool is_operation_word(const Piece& piece);

}  // namespace rollmark::math
