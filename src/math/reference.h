// A reference as data sets store it, and the ways in which storing breaks it.
#pragma once

#include <string>
#include <string_view>

#include "math/answer.h"

namespace rollmark::math {

/// The answer in a reference: all of it, unless it is a worked solution with a marked answer.
/// Backslashes that were lost or doubled on the way are mended.
std::string reference_answer(std::string_view reference);

/// Why nothing can be graded against a reference, to follow "the reference". Empty if it is sound.
std::string_view fault_of(const std::string& text, const Answer& reference, Budget& budget);

}  // namespace rollmark::math
