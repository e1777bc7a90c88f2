// Comparing equations and inequalities.
#pragma once

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// Whether two equations or inequalities with two sides each are rearrangements of each other.
bool same_relation(const Expr& first, const Expr& second, Budget& budget);

/// Whether it has two of the coordinates x, y and z, and is no derivative.
bool is_curve(const Expr& expr);

}  // namespace rollmark::math
