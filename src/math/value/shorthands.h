// Notations that stand for several numbers.
#pragma once

#include <vector>

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// The values that each choice of signs gives. With a -+ among them, the signs go together.
std::vector<Expr> without_plus_minus(const Expr& expr);

/// Writes out 1, 3, ..., 9. Dots that stand for no known whole numbers stay.
std::vector<Expr> without_dots(std::vector<Expr> items);

/// Makes a column of 2i + 3j - k. It has three rows only if k occurs.
Expr with_vectors(const Expr& expr, Budget& budget);

/// Such a column of two rows, with a third that is 0. Null for any other value.
Expr in_space(const Expr& expr);

}  // namespace rollmark::math
