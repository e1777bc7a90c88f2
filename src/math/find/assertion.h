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

/// The value of a text that is one plain sentence with a verb, such as "She has 12 apples".
std::optional<std::string> stated_value(Pieces pieces);

}  // namespace rollmark::math
