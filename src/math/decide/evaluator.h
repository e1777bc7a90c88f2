#pragma once

#include <map>
#include <string>
#include <variant>

#include "math/decide/approximate.h"
#include "math/decide/exact.h"
#include "math/expr.h"

namespace rollmark::math {

/// A value for each variable.
using Point = std::map<std::string, Rational>;

/// Exact for as long as that can be afforded.
using Value = std::variant<Rational, Ball>;

class Evaluator {
 public:
  Evaluator(Point point, long precision, Budget& budget)
      : point_(std::move(point)), balls_(precision, budget), budget_(budget) {}

  /// Throws Undefined, also for what is no number, such as a set; OutOfReach; or OverBudget.
  Value value_of(const Expr& expr);

  const BallArithmetic& balls() const { return balls_; }

 private:
  Ball ball(const Value& value);
  Value add(const Value& left, const Value& right);
  Value multiply(const Value& left, const Value& right);
  Value reciprocal(const Value& value);
  Value power(const Value& base, const Value& exponent);
  Value folded(const Node& node);
  Value function(const Node& node);
  Value unknown_function(const Node& node);
  Value series(const Node& node);
  Value literal(const Node& node);

  Point point_;
  BallArithmetic balls_;
  Budget& budget_;
};

}  // namespace rollmark::math
