// Subsets of the real line, however they are written: intervals, unions, inequalities.
#pragma once

#include <optional>

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// Whether it can only mean such a subset. (1, 2) might also be a point, so it does not count.
bool is_region(const Expr& expr);

/// Nothing if either cannot be read as such a subset.
std::optional<bool> same_region(const Expr& first, const Expr& second, Budget& budget);

}  // namespace rollmark::math
