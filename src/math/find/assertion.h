// What one ordinary sentence asserts.
#pragma once

#include <optional>
#include <string>

#include "math/find/prose.h"

namespace rollmark::math {

/// A sentence goes on over a line break after "is:", and through a list of values.
Pieces first_sentence(Pieces pieces);

/// Whether it has a word such as "therefore".
bool concludes(Pieces sentence);

/// The value that the first sentence puts forward. With `is_announced`, something such as
/// "Answer:" has said that it holds the answer.
std::optional<std::string> asserted_value(Pieces pieces, bool is_announced);

}  // namespace rollmark::math
