#pragma once

#include <string_view>

#include "rollmark/trajectory.h"

namespace rollmark {

/// Grades a response's final answer: the last `\boxed{}`, "The answer is" or `####`.
/// Both sides must be exact numbers. The score has no name.
Score verify_math(std::string_view response, std::string_view reference);

/// Whether two answers are the same exact number.
bool same_answer(std::string_view first, std::string_view second);

}  // namespace rollmark
