#pragma once

#include <string_view>

#include "math/expr.h"

namespace rollmark::math {

/// Reads arithmetic as a calculator or Python takes it. The grader's parser will not do: it
/// guesses what a writer meant, and reads 7 % 3 as a share of 3. Throws an Error or OverBudget.
Expr read_expression(std::string_view text);

}  // namespace rollmark::math
