#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "math/grader.h"
#include "math/question.h"

namespace rollmark::math {

/// The one answer that a response last commits to. Takes time linear in its
/// length.
std::optional<std::string> find_final_answer(FinalText response, bool boxed_only,
                                             const Question& question);

/// The value in an answer that is a whole sentence, such as "She has 12 apples".
std::optional<std::string> value_of_sentence(std::string_view answer);

/// Whether the text has a box, or a statement such as "the answer is 4".
bool states_answer(std::string_view text);

}  // namespace rollmark::math
