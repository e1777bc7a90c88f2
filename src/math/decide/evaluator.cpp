#include "math/decide/evaluator.h"

#include "base/seeds.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

const Rational* exactly(const Value& value) { return std::get_if<Rational>(&value); }

void check_arguments(const Node& node) {
  const std::size_t wanted = node.text == "binomial" ? 2 : 1;
  if (node.args.size() != wanted && !is_listed(node.text, "min max gcd lcm")) throw Undefined();
}

}  // namespace

Value Evaluator::value_of(const Expr& expr) {
  budget_.spend(1);
  const Node& node = *expr;
  switch (node.kind) {
    case Kind::number:
    case Kind::based:
      return literal(node);
    case Kind::constant:
      return balls_.constant(node.text);
    case Kind::word:
    case Kind::variable:
      if (!point_.contains(node.text)) throw Undefined();
      return point_[node.text];
    case Kind::sum:
    case Kind::product:
      return folded(node);
    case Kind::negative:
      return multiply(Rational(-1), value_of(node.args[0]));
    case Kind::reciprocal:
      return reciprocal(value_of(node.args[0]));
    case Kind::power: {
      const Value base = value_of(node.args[0]);
      return power(base, value_of(node.args[1]));
    }
    case Kind::percent:
      return multiply(value_of(node.args[0]), reciprocal(Rational(100)));
    case Kind::degrees: {
      const Value half_turns = multiply(value_of(node.args[0]), reciprocal(Rational(180)));
      return multiply(half_turns, balls_.constant("pi"));
    }
    case Kind::function:
      return function(node);
    case Kind::call:
      return unknown_function(node);
    case Kind::series:
      return series(node);
    default:
      throw Undefined();
  }
}

Value Evaluator::literal(const Node& node) {
  exact::Result result;
  if (node.kind == Kind::number) {
    result = exact::decimal(node.text, budget_);
  } else if (const Value base = value_of(node.args[0]); exactly(base) != nullptr) {
    result = exact::in_base(node.text, *exactly(base), budget_);
  }
  if (!result) throw OutOfReach();
  return std::move(*result);
}

Ball Evaluator::ball(const Value& value) {
  return exactly(value) != nullptr ? balls_.from(*exactly(value)) : std::get<Ball>(value);
}

Value Evaluator::add(const Value& left, const Value& right) {
  if (exactly(left) != nullptr && exactly(right) != nullptr) {
    if (auto sum = exact::add(*exactly(left), *exactly(right), budget_)) return std::move(*sum);
  }
  return balls_.add(ball(left), ball(right));
}

Value Evaluator::multiply(const Value& left, const Value& right) {
  if (exactly(left) != nullptr && exactly(right) != nullptr) {
    auto product = exact::multiply(*exactly(left), *exactly(right), budget_);
    if (product) return std::move(*product);
  }
  return balls_.multiply(ball(left), ball(right));
}

Value Evaluator::reciprocal(const Value& value) {
  if (exactly(value) != nullptr) return exact::reciprocal(*exactly(value));
  return balls_.reciprocal(ball(value));
}

Value Evaluator::power(const Value& base, const Value& exponent) {
  if (exactly(exponent) == nullptr) return balls_.power(ball(base), ball(exponent));
  if (exactly(base) != nullptr) {
    auto result = exact::power(*exactly(base), *exactly(exponent), budget_);
    if (result) return std::move(*result);
  }
  return balls_.power(ball(base), *exactly(exponent));
}

Value Evaluator::folded(const Node& node) {
  Value result = value_of(node.args[0]);
  for (const Expr& arg : std::span(node.args).subspan(1)) {
    result = node.kind == Kind::sum ? add(result, value_of(arg)) : multiply(result, value_of(arg));
  }
  return result;
}

Value Evaluator::function(const Node& node) {
  check_arguments(node);
  if (node.text == "cbrt") return power(value_of(node.args[0]), reciprocal(Rational(3)));
  std::vector<Value> values;
  std::vector<Rational> rationals;
  for (const Expr& arg : node.args) {
    values.push_back(value_of(arg));
    if (exactly(values.back()) != nullptr) rationals.push_back(*exactly(values.back()));
  }
  if (rationals.size() == values.size()) {
    if (auto result = exact::function(node.text, rationals, budget_)) return std::move(*result);
  }
  std::vector<Ball> balls;
  balls.reserve(values.size());
  for (const Value& value : values) balls.push_back(ball(value));
  return balls_.function(node.text, balls);
}

/// An arbitrary function for each name, with no symmetry to speak of.
Value Evaluator::unknown_function(const Node& node) {
  std::uint64_t seed = problem_seed(0, node.text);
  const auto coefficient = [&seed] {
    seed = child_seed(seed, 0);
    return Rational(static_cast<long>(seed % 9973) + 2);
  };
  Value result = coefficient();
  for (const Expr& arg : node.args) {
    const Value shifted = add(value_of(arg), reciprocal(coefficient()));
    result = add(result, reciprocal(multiply(shifted, reciprocal(coefficient()))));
  }
  return multiply(result, reciprocal(coefficient()));
}

Value Evaluator::series(const Node& node) {
  const auto bound = [&](const Expr& expr) {
    const Value value = value_of(expr);
    const auto whole = exactly(value) != nullptr ? exactly(value)->small_integer() : std::nullopt;
    if (!whole) throw OutOfReach();
    return *whole;
  };
  const long first = bound(node.args[1]);
  const long last = bound(node.args[2]);
  budget_.spend(std::max(last - first, 0L));

  Rational& index = point_[node.args[0]->text];
  const Rational outer = index;
  Value result = Rational(node.text == "sum" ? 0 : 1);
  for (long step = first; step <= last; ++step) {
    index = Rational(step);
    const Value term = value_of(node.args[3]);
    result = node.text == "sum" ? add(result, term) : multiply(result, term);
  }
  index = outer;
  return result;
}

}  // namespace rollmark::math
