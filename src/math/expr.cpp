#include "math/expr.h"

#include <algorithm>

#include "math/budget.h"
#include "math/letters.h"

namespace rollmark::math {

char mirrored(char relation) {
  constexpr std::string_view from = "<>lg";
  const std::size_t at = from.find(relation);
  return at == npos ? relation : "><gl"[at];
}

Expr make(Kind kind, std::string text, std::vector<Expr> args) {
  int size = 1;
  int depth = 1;
  for (const Expr& arg : args) {
    size += arg->size;
    depth = std::max(depth, arg->depth + 1);
    if (size > most_nodes || depth > most_depth) throw OverBudget();
  }
  return std::make_shared<const Node>(Node{kind, std::move(text), std::move(args), size, depth});
}

Expr integer(long value) {
  const Expr digits = make(Kind::number, std::to_string(std::abs(value)));
  return value < 0 ? negated(digits) : digits;
}

Expr negated(Expr operand) { return make(Kind::negative, "", {std::move(operand)}); }

Expr minus(Expr left, Expr right) {
  return make(Kind::sum, "", {std::move(left), negated(std::move(right))});
}

Expr times(Expr left, Expr right) {
  return make(Kind::product, "", {std::move(left), std::move(right)});
}

Expr over(Expr numerator, Expr denominator) {
  return times(std::move(numerator), make(Kind::reciprocal, "", {std::move(denominator)}));
}

Expr raised(Expr base, Expr exponent) {
  return make(Kind::power, "", {std::move(base), std::move(exponent)});
}

Expr applied(std::string function, std::vector<Expr> args) {
  return make(Kind::function, std::move(function), std::move(args));
}

Expr equation(Expr left, Expr right) {
  return make(Kind::relation, "=", {std::move(left), std::move(right)});
}

bool is_whole_number(const Expr& expr) {
  return expr->kind == Kind::number && is_digits(expr->text);
}

bool is_constant(const Expr& expr) {
  return !any_node(expr, [](const Node& node) {
    return node.kind == Kind::variable || node.kind == Kind::word || node.kind == Kind::call;
  });
}

bool is_equation(const Expr& expr) {
  return expr->kind == Kind::relation && expr->text.find_first_not_of("=~") == npos;
}

Expr value_in(const Expr& expr) {
  if (expr->kind == Kind::named) return value_in(expr->args[1]);
  const bool wraps = expr->kind == Kind::noted || expr->kind == Kind::choice;
  return wraps && !expr->args.empty() ? value_in(expr->args[0]) : expr;
}

bool identical(const Expr& first, const Expr& second) {
  return first->size == second->size && first->kind == second->kind &&
         first->text == second->text && std::ranges::equal(first->args, second->args, identical);
}

bool any_node(const Expr& expr, const std::function<bool(const Node&)>& test) {
  return test(*expr) ||
         std::ranges::any_of(expr->args, [&](const Expr& arg) { return any_node(arg, test); });
}

bool contains(const Expr& expr, Kind kind) {
  return any_node(expr, [kind](const Node& node) { return node.kind == kind; });
}

std::set<std::string> variables_of(const Expr& expr) {
  std::set<std::string> names;
  any_node(expr, [&names](const Node& node) {
    if (node.kind == Kind::variable || node.kind == Kind::word) names.insert(node.text);
    return false;
  });
  return names;
}

Expr substituted(const Expr& expr, const std::string& name, const Expr& value) {
  return rewritten(expr, [&](const Expr& node) {
    const bool is_letter = node->kind == Kind::variable || node->kind == Kind::constant;
    return is_letter && node->text == name ? value : nullptr;
  });
}

Expr rewritten(const Expr& expr, const std::function<Expr(const Expr&)>& rule) {
  if (Expr replacement = rule(expr)) return replacement;
  std::vector<Expr> args;
  args.reserve(expr->args.size());
  for (const Expr& arg : expr->args) args.push_back(rewritten(arg, rule));
  return args == expr->args ? expr : make(expr->kind, expr->text, std::move(args));
}

}  // namespace rollmark::math
