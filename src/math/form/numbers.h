// The forms in which a number is finished.
#pragma once

#include "math/expr.h"

namespace rollmark::math {

/// Without the signs and the unit around it: minus, percent and degrees.
Expr amount_of(const Expr& expr);

/// An integer, a decimal, a fraction of integers, a mixed number or scientific notation, with any
/// sign or unit.
bool is_plain_number(const Expr& expr);

/// One power, factorial or binomial of integers.
bool is_single_operation(const Expr& expr);

/// An integer, a decimal that ends, a percentage of those, or a fraction in lowest terms.
bool is_simplest_number(const Expr& expr);

}  // namespace rollmark::math
