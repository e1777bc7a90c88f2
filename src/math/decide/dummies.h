#pragma once

#include "math/expr.h"

namespace rollmark::math {

/// The answer with the reference's letter in the place of one that means nothing by itself: a
/// function's argument, a constant of integration, or the whole number in k pi.
Expr with_dummies_of(const Expr& reference, const Expr& given);

}  // namespace rollmark::math
