// Comparing single values: numbers, quantities, ratios, times, words and choices.
#pragma once

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

bool same_value(const Expr& first, const Expr& second, Budget& budget);

/// Whether `decimal` is a plain decimal that `exact` rounds, or is cut, to.
bool is_rounding_of(const Expr& decimal, const Expr& exact, Budget& budget);

/// The capital letter of "(b)", "B" or "\text{B}". Empty for anything else.
std::string choice_letter(const Expr& expr);

}  // namespace rollmark::math
