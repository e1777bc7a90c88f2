// Comparing expressions by their values.
#pragma once

#include <string>

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

enum class Sign { negative, zero, positive, not_real, undefined, unknown };

/// Where there are variables, this is the sign at one fixed point with all of them positive.
Sign sign_of(const Expr& expr, Budget& budget);

/// Whether the expression is zero for all values of its variables.
/// Throws OverBudget where neither that nor the opposite can be shown.
bool is_always_zero(const Expr& expr, Budget& budget);

/// A text that equal expressions share: their values at some fixed points, to about 100 digits.
/// Throws OverBudget for one that has no such values.
std::string fingerprint(const Expr& expr, Budget& budget);

}  // namespace rollmark::math
