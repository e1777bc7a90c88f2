#pragma once

#include <optional>

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// Whether an expression is zero, judged from its form alone. This is for values too large to
/// compute, such as 4^(10^9) - 2^(2 x 10^9). Nothing if the form does not tell.
std::optional<bool> is_zero_by_form(const Expr& expr, Budget& budget);

}  // namespace rollmark::math
