// Subsets of the real line, however they are written: intervals, unions, inequalities.
#pragma once

#include <optional>
#include <vector>

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// Whether it can only mean such a subset. (1, 2) might also be a point, so it does not count.
bool is_region(const Expr& expr);

/// Nothing if either cannot be read as such a subset.
std::optional<bool> same_region(const Expr& first, const Expr& second, Budget& budget);

/// The subset as intervals that do not touch, from left to right. Nothing if it is no such subset.
std::optional<std::vector<Expr>> intervals_of(const Expr& expr, Budget& budget);

}  // namespace rollmark::math
