// Comparing single values: numbers, quantities, ratios, times, words and choices.
#pragma once

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

bool same_value(const Expr& first, const Expr& second, Budget& budget);

/// The value without its percent signs, degree signs and bases: 25 for 25%. Null if it has none.
Expr without_marks(const Expr& expr);

enum class Rounding {
  decimals,  ///< To some places after the point.
  any,       ///< Also to a whole number.
};

/// Whether `exact` has more digits, and rounds or is cut to the plain number `rounded`.
bool is_rounding_of(const Expr& rounded, const Expr& exact, Rounding rounding, Budget& budget);

/// A tuple, or a matrix of one row or one column.
bool is_vector(const Expr& expr);

/// Whether there are several items, and each has a name of its own, as in x = 1, y = 2.
bool has_distinct_names(const std::vector<Expr>& items);

/// The capital letter of "(b)", "B" or "\text{B}". Empty for anything else.
std::string choice_letter(const Expr& expr);

}  // namespace rollmark::math
