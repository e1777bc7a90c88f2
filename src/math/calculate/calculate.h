#pragma once

#include <string>
#include <string_view>

namespace rollmark::math {

/// The value of an expression: an integer, a decimal that ends, a fraction, or else 15 significant
/// digits that are proved right. Throws an Error, written for the model, if it has no real value
/// or is too costly. The work is bounded in operations.
std::string calculate(std::string_view expression);

}  // namespace rollmark::math
