// From all that an answer says to its one value. Nothing here sees the reference.
#pragma once

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// Resolves chains, restatements, names, notes and shorthands. A list stays a list.
/// Null if the answer contradicts itself or offers alternatives that are no list of solutions.
Expr settled(const Expr& parsed, Budget& budget);

/// Whether two settled values say one thing, as 1/2 and 50% do, or 1/3 and 0.33.
bool restates(const Expr& first, const Expr& second, Budget& budget);

}  // namespace rollmark::math
