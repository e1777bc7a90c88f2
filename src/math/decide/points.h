// The values of variables at which expressions are compared. They are the same on every run.
#pragma once

#include <vector>

#include "math/decide/evaluator.h"

namespace rollmark::math {

/// One at which every variable is positive.
Point first_point(const Expr& expr);

/// Small values, which tell any two smooth functions apart.
std::vector<Point> usual_points(const Expr& expr);

/// Values at and beyond the expression's own numbers, where |x - 2024| or a floor changes its
/// course. None for a smooth function.
std::vector<Point> far_points(const Expr& expr, Budget& budget);

/// A few that depend on nothing but the variables' names.
std::vector<Point> fingerprint_points(const Expr& expr);

}  // namespace rollmark::math
