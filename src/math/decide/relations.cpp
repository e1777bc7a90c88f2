#include "math/decide/relations.h"

#include <algorithm>

#include "math/decide/numeric.h"

namespace rollmark::math {
namespace {

/// "expr relation 0", where the relation is never > or >=.
struct RelationSides {
  Expr expr;
  char relation;
};

/// dy/dx is one variable, not a quotient in which d cancels.
Expr with_derivatives(const Expr& expr) {
  const auto differential = [](const Expr& node) {
    const bool is_pair = node->kind == Kind::product && node->args.size() == 2;
    return is_pair && node->args[0]->text == "d" ? node->args[1]->text : "";
  };
  return rewritten(expr, [&](const Expr& node) -> Expr {
    const bool is_quotient = node->kind == Kind::product && node->args.size() == 2 &&
                             node->args[1]->kind == Kind::reciprocal;
    if (!is_quotient) return nullptr;
    const std::string upper = differential(node->args[0]);
    const std::string lower = differential(node->args[1]->args[0]);
    return upper.empty() || lower.empty() ? nullptr : make(Kind::variable, upper + '/' + lower);
  });
}

RelationSides statement_of(const Expr& relation) {
  const Expr difference = minus(relation->args[0], relation->args[1]);
  if (relation->text[0] == Relation::greater) return {negated(difference), Relation::less};
  if (relation->text[0] == Relation::at_least) return {negated(difference), Relation::at_most};
  return {difference, relation->text[0]};
}

/// Whether first / second stays the same, and is not 0/0, while the named variables change.
bool are_proportional(const Expr& first, const Expr& second, const std::set<std::string>& names,
                      Budget& budget) {
  const auto elsewhere = [&](const Expr& expr) {
    return rewritten(expr, [&](const Expr& node) {
      const bool moves = node->kind == Kind::variable && names.contains(node->text);
      return moves ? make(Kind::variable, node->text + " elsewhere") : nullptr;
    });
  };
  const auto varies = [&](const Expr& expr) {
    return !is_always_zero(minus(expr, elsewhere(expr)), budget);
  };
  const Expr cross = minus(times(first, elsewhere(second)), times(elsewhere(first), second));
  return is_always_zero(cross, budget) && varies(first) && varies(second);
}

}  // namespace

bool is_curve(const Expr& expr) {
  const std::set<std::string> names = variables_of(with_derivatives(expr));
  return names.count("x") + names.count("y") + names.count("z") > 1;
}

bool same_relation(const Expr& first, const Expr& second, Budget& budget) {
  if (first->args.size() != 2 || second->args.size() != 2) return false;
  const std::array relations{with_derivatives(first), with_derivatives(second)};
  const RelationSides one = statement_of(relations[0]);
  const RelationSides other = statement_of(relations[1]);
  const std::set<std::string> names = variables_of(one.expr);
  if (one.relation != other.relation || names != variables_of(other.expr)) return false;

  const bool has_direction = one.relation == Relation::less || one.relation == Relation::at_most;
  if (are_proportional(one.expr, other.expr, names, budget)) {
    return !has_direction || sign_of(times(one.expr, other.expr), budget) == Sign::positive;
  }
  // y = 6/x is xy = 6: where one is solved for a variable, the factor may hold the others.
  return !has_direction && std::ranges::any_of(relations, [&](const Expr& relation) {
    const Expr& subject = relation->args[0];
    return subject->kind == Kind::variable &&
           are_proportional(one.expr, other.expr, {subject->text}, budget);
  });
}

}  // namespace rollmark::math
