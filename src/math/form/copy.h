#pragma once

#include "math/budget.h"
#include "math/expr.h"
#include "math/question.h"

namespace rollmark::math {

/// Whether an answer only repeats a formula of the question, in a form that the reference has not.
/// The answer has the reference's value.
bool is_copy(const Expr& given, const Expr& reference, const Question& question, Budget& budget);

}  // namespace rollmark::math
