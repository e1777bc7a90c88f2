#include "math/value/chains.h"

#include <algorithm>

#include "base/strings.h"
#include "math/decide/equivalence.h"
#include "math/decide/numeric.h"
#include "math/decide/regions.h"
#include "math/decide/relations.h"
#include "math/decide/values.h"
#include "math/form/numbers.h"
#include "math/letters.h"
#include "math/read/labels.h"

namespace rollmark::math {
namespace {

/// What may stand before "=" merely to name a value: x, f(x), (x, y), |PQ|, AD:DB, cos A, dy/dx.
bool is_name(const Expr& expr) {
  switch (expr->kind) {
    case Kind::variable:
    case Kind::call:
      return true;
    case Kind::constant:
      return expr->text != "pi";
    case Kind::word:
      return std::ranges::none_of(split(expr->text, ' '), [](std::string_view word) {
        return is_negation(word) || is_disapproval(word);
      });
    case Kind::product:
      // P(X > 2) is a name, and xy = 6 a curve.
      if (is_region(expr->args.back()) || is_equation(expr->args.back()))
        return is_name(expr->args[0]);
      if (is_curve(expr)) return false;
      [[fallthrough]];
    case Kind::bracket:
    case Kind::reciprocal:
    case Kind::ratio:
      return std::ranges::all_of(expr->args, is_name);
    case Kind::function:
      return std::ranges::all_of(expr->args, is_name) ||
             (is_listed(expr->text, "sin cos tan cot sec csc") && !is_constant(expr));
    default:
      return false;
  }
}

bool is_scalar(const Expr& expr) {
  return expr->kind != Kind::matrix && expr->kind != Kind::bracket && expr->kind != Kind::set &&
         !is_region(expr);
}

/// Whether a value is worth more than its rounding: 8/3 and sqrt 2 are, and 100/3.14 is not.
bool is_closed_form(const Expr& expr) {
  if (is_plain_number(expr)) return true;
  const auto is_decimal = [](const Node& node) {
    return node.kind == Kind::number && !is_digits(node.text);
  };
  const auto is_irrational = [](const Node& node) {
    return node.kind == Kind::constant || node.kind == Kind::function || node.kind == Kind::power;
  };
  return !any_node(expr, is_decimal) && any_node(expr, is_irrational);
}

/// Only the later side is kept, so a sign that only it has can do no harm: 180 - 60 = 120°.
bool is_true_link(const Expr& earlier, const Expr& later, Budget& budget) {
  if (equivalent(earlier, later, budget)) return true;
  if (later->kind == Kind::quantity && later->text.starts_with("mod ")) {
    const auto modulus = parse_number<long>(std::string_view(later->text).substr(4));
    if (!modulus) return false;
    const Expr turns = over(minus(earlier, later->args[0]), integer(*modulus));
    return is_always_zero(minus(turns, applied("floor", {turns})), budget);
  }
  const Expr bare = without_marks(later);
  return bare && !without_marks(earlier) && equivalent(earlier, bare, budget);
}

/// The value that the sides from `first` on agree on, or null.
Expr agreed_value(const Node& chain, std::size_t first, Budget& budget) {
  Expr value = chain.args.back();
  Expr later = value;
  for (std::size_t at = chain.args.size() - 1; at-- > first;) {
    const Expr& side = chain.args[at];
    const Rounding rounding =
        chain.text[at] == Relation::about ? Rounding::any : Rounding::decimals;
    // A = pi r^2 = 25 pi cannot be checked.
    if (!is_constant(side) && (is_name(side) || variables_of(side) != variables_of(later)))
      continue;
    if (is_true_link(side, later, budget)) {
      if (!is_plain_number(value) && is_plain_number(side)) value = side;
    } else if (is_rounding_of(later, side, rounding, budget)) {
      if (is_closed_form(side)) value = side;
    } else if (!is_rounding_of(side, later, rounding, budget)) {
      return nullptr;
    }
    later = side;
  }
  return value;
}

bool is_solved_by_its_value(const Expr& equation, const std::string& name, Budget& budget) {
  const Expr& value = equation->args[1];
  return is_always_zero(minus(substituted(equation->args[0], name, value), value), budget);
}

bool is_linear(const Expr& expr, const std::string& name, Budget& budget) {
  const auto at = [&](long value) { return substituted(expr, name, integer(value)); };
  return is_always_zero(minus(minus(at(13), at(12)), minus(at(12), at(11))), budget);
}

}  // namespace

Expr end_of_chain(const Expr& chain, Budget& budget) {
  const Expr& left = chain->args[0];
  const Expr& right = chain->args.back();
  if (is_constant(left) && is_name(right) && !is_constant(right) && chain->args.size() == 2)
    return make(Kind::named, "", {right, left});
  const bool is_named =
      is_name(left) && !(left->kind == Kind::constant && chain->text[0] == Relation::about);
  if (!is_named && is_constant(left) && is_constant(right)) return agreed_value(*chain, 0, budget);

  const Expr value = agreed_value(*chain, 1, budget);
  if (!value || identical(left, value)) return nullptr;
  const bool is_on_both_sides =
      left->kind == Kind::variable && variables_of(value).contains(left->text);
  if ((is_named && !is_on_both_sides) || !is_scalar(value))
    return make(Kind::named, "", {left, value});
  const bool is_identity = !is_constant(left) && equivalent(left, value, budget);
  return is_identity ? value : equation(left, value);
}

Expr as_named_value(const Expr& equation, Budget& budget) {
  const Expr& left = equation->args[0];
  const Expr& value = equation->args[1];
  if (!is_constant(value) || (left->kind == Kind::sum && value->text == "0")) return nullptr;
  if (contains(left, Kind::word) && !is_name(left)) return nullptr;
  const std::set<std::string> names = variables_of(left);
  const bool is_unsolved = names.size() == 1 && !contains(left, Kind::call) &&
                           !contains(left, Kind::series) &&
                           (is_linear(left, *names.begin(), budget) ||
                            is_solved_by_its_value(equation, *names.begin(), budget));
  return is_unsolved ? nullptr : make(Kind::named, as_left_side, {left, value});
}

}  // namespace rollmark::math
