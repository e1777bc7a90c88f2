// Equations in an answer: names, true chains of values, and equations proper.
#pragma once

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// What a relation of = and its approximate form comes to: a value, a named value, or an equation
/// of two sides. Null if two of its sides contradict each other.
Expr end_of_chain(const Expr& chain, Budget& budget);

/// An equation such as x + y = 50 as a named value. Null if it has no such reading, as an
/// equation that is still to be solved has not.
Expr as_named_value(const Expr& equation, Budget& budget);

}  // namespace rollmark::math
