#pragma once

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// Whether two settled values are equal. docs/reference/math.md has the conventions.
/// Throws OverBudget if the work runs out first.
bool equivalent(const Expr& given, const Expr& reference, Budget& budget);

}  // namespace rollmark::math
