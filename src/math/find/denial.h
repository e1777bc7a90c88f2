// Words around a value that keep it from being the answer.
#pragma once

#include <string_view>

#include "math/find/prose.h"

namespace rollmark::math {

/// Whether the words before a value deny it, suppose it, or make another value of it:
/// "it cannot be", "I doubt that it is", "if it were", "half of".
bool is_denied_by(Pieces before);

/// Whether the words after a value reject it or ask about it: "is wrong", ", which fails", "?".
bool is_rejected_by(Pieces after);

/// Whether a box is the subject of a sentence that does not name it as the answer: "is a bound".
bool is_spoken_of(Pieces after);

/// Whether a short text says that what came before it is wrong, or that it cannot choose.
bool withdraws(std::string_view text);

}  // namespace rollmark::math
