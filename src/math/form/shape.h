#pragma once

#include "math/expr.h"

namespace rollmark::math {

/// One tree for all that differ only in the order of their terms, factors, sides or items, in
/// brackets, in a unit's name, or in a term 0, a factor 1 or an exponent 1.
Expr shape_of(const Expr& expr);

/// Whether a shape stands in another, also as some of the terms or factors of a longer one.
bool stands_in(const Expr& part, const Expr& whole);

}  // namespace rollmark::math
