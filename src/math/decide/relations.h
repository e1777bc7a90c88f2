// Comparing equations and inequalities.
#pragma once

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// Whether two equations or inequalities with two sides each are rearrangements of each other.
bool same_relation(const Expr& first, const Expr& second, Budget& budget);

}  // namespace rollmark::math
