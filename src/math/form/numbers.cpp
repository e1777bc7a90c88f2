#include "math/form/numbers.h"

#include <algorithm>
#include <numeric>

#include "base/strings.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

Expr magnitude(const Expr& expr) { return expr->kind == Kind::negative ? expr->args[0] : expr; }

bool is_integer(const Expr& expr) { return is_whole_number(magnitude(expr)); }

bool is_pair(const Expr& expr, Kind second) {
  return expr->kind == Kind::product && expr->args.size() == 2 && expr->args[1]->kind == second;
}

bool is_fraction(const Expr& expr) {
  return is_pair(expr, Kind::reciprocal) && expr->args[1]->text != as_division &&
         is_integer(expr->args[0]) && is_integer(expr->args[1]->args[0]);
}

bool is_scientific(const Expr& expr) {
  return is_pair(expr, Kind::power) && magnitude(expr->args[0])->kind == Kind::number &&
         expr->args[1]->args[0]->text == "10" && is_integer(expr->args[1]->args[1]);
}

}  // namespace

Expr amount_of(const Expr& expr) {
  const bool wraps = expr->kind == Kind::negative || expr->kind == Kind::percent ||
                     expr->kind == Kind::degrees || expr->kind == Kind::quantity;
  return wraps ? amount_of(expr->args[0]) : expr;
}

bool is_plain_number(const Expr& expr) {
  const Expr amount = amount_of(expr);
  if (amount->text == as_numeral && !amount->args.empty()) return is_plain_number(amount->args[0]);
  return amount->kind == Kind::number || is_fraction(amount) || is_scientific(amount);
}

bool is_single_operation(const Expr& expr) {
  const Expr amount = amount_of(expr);
  const bool counts = amount->kind == Kind::function &&
                      (amount->text == "binomial" || amount->text.ends_with("factorial"));
  return (counts || amount->kind == Kind::power) && std::ranges::all_of(amount->args, is_integer);
}

bool is_simplest_number(const Expr& expr) {
  const Expr size = magnitude(expr);
  if (size->kind == Kind::percent) return is_plain_number(size);
  if (size->kind == Kind::number) return size->text.find('(') == npos;
  if (!is_fraction(size)) return false;
  const auto upper = parse_number<long>(magnitude(size->args[0])->text);
  const auto lower = parse_number<long>(magnitude(size->args[1]->args[0])->text);
  return upper && lower && std::gcd(*upper, *lower) == 1;
}

}  // namespace rollmark::math
