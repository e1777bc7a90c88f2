// Values that a text offers beside its answer.
#pragma once

#include <optional>
#include <string>

#include "math/find/prose.h"

namespace rollmark::math {

/// The 6 of "or maybe 6", "; 6 is possible too" or "vs 6", after an answer. For "or more" and
/// "if ..., otherwise" it is a word.
std::optional<std::string> rival_after(Pieces after, bool answer_has_unit);

/// The 6 of "6 or" and "between 6 and", before an answer.
std::optional<std::string> rival_before(Pieces before);

/// Whether the text between two answers has a sentence or a clause that starts with "if".
bool starts_other_case(std::string_view gap);

/// Whether the words just before a value offer it in the place of another.
bool is_offered(Pieces pieces, std::size_t at);

}  // namespace rollmark::math
