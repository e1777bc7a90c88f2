#pragma once

#include <string_view>

#include "math/budget.h"
#include "math/expr.h"
#include "math/read/lexeme.h"

namespace rollmark::math {

/// Reads all of a text that has no Unicode math. Throws Unreadable or OverBudget.
Expr parse(std::string_view text, Side side, Doubts& doubts, Budget& budget);

}  // namespace rollmark::math
