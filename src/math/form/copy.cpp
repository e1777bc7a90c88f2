#include "math/form/copy.h"

#include <algorithm>

#include "math/decide/equivalence.h"
#include "math/decide/values.h"
#include "math/form/numbers.h"
#include "math/form/shape.h"

namespace rollmark::math {
namespace {

/// A question often holds its answer as a mere number, letter or word, or as a list of them.
bool is_never_a_copy(const Expr& expr) {
  const Expr value = value_in(expr);
  const bool lists =
      value->kind == Kind::list || value->kind == Kind::set || value->kind == Kind::bracket;
  if (lists) return std::ranges::all_of(value->args, is_never_a_copy);
  return is_simplest_number(value) || (value->args.empty() && value->kind != Kind::number);
}

Expr without_units(const Expr& expr) {
  return rewritten(expr, [](const Expr& node) -> Expr {
    const bool has_unit = node->kind == Kind::quantity || node->kind == Kind::degrees;
    if (node->kind == Kind::named) return without_units(node->args[1]);
    return has_unit ? without_units(node->args[0]) : nullptr;
  });
}

/// Whether some part of a formula is all that the answer comes to, as in (x+1)(x+4) + 1 - 1.
bool is_padded_part(const Expr& formula, const Expr& answer, const Expr& reference,
                    Budget& budget) {
  if (formula->args.empty()) return false;
  budget.spend(1 + answer->size / 16);
  if (!is_never_a_copy(formula) && stands_in(formula, answer) && !stands_in(formula, reference) &&
      equivalent(formula, answer, budget))
    return true;
  return std::ranges::any_of(formula->args, [&](const Expr& part) {
    return is_padded_part(part, answer, reference, budget);
  });
}

bool is_part(const Expr& answer, const Expr& formula) {
  return identical(answer, formula) || std::ranges::any_of(formula->args, [&](const Expr& part) {
           return is_part(answer, part);
         });
}

/// A sum, a product or neither. A power is a product.
Kind outline_of(const Expr& shape) {
  if (shape->kind == Kind::negative) return outline_of(shape->args[0]);
  return shape->kind == Kind::power ? Kind::product : shape->kind;
}

/// As x(x + 5) + 4, which is neither expanded nor factored.
bool is_half_expanded(const Expr& shape) {
  const auto has_sum = [](const Expr& term) {
    return term->kind == Kind::product &&
           std::ranges::count(term->args, Kind::sum, &Node::kind) > 0;
  };
  return shape->kind == Kind::sum && std::ranges::any_of(shape->args, has_sum);
}

/// As the 25 * 2 under a root.
bool has_open_arithmetic(const Expr& shape) {
  return any_node(shape, [](const Node& node) {
    const bool is_operation = node.kind == Kind::sum || node.kind == Kind::product;
    return is_operation && std::ranges::count_if(node.args, is_whole_number) > 1;
  });
}

/// Whether the answer only writes a formula in another way that is no nearer to the reference:
/// (x+2)(x+2) for "expand (x+2)^2", or 4^5 for "compute 2^10".
bool is_respelled(const Expr& formula, const Expr& answer, const Expr& reference, Budget& budget) {
  if (formula->kind == Kind::relation) {
    return std::ranges::any_of(formula->args, [&](const Expr& side) {
      return is_respelled(side, answer, reference, budget);
    });
  }
  if (is_never_a_copy(formula) || is_plain_number(answer) || identical(formula, reference))
    return false;
  if (has_open_arithmetic(answer) && !has_open_arithmetic(reference))
    return equivalent(formula, answer, budget);
  if (formula->kind == Kind::product && is_half_expanded(answer) && !is_half_expanded(reference))
    return equivalent(formula, answer, budget);
  if (outline_of(answer) != outline_of(formula)) return false;
  const bool is_no_nearer = outline_of(answer) == outline_of(reference)
                                ? answer->size > std::max(formula->size, reference->size)
                                : answer->size >= formula->size || is_half_expanded(answer);
  return is_no_nearer && equivalent(formula, answer, budget);
}

/// ln x = 2 names a value, unless it is the equation that the question gives.
bool repeats_equation(const Expr& given, const Expr& reference, const Question& question) {
  if (given->kind != Kind::named || given->args[0]->args.empty() || identical(given, reference))
    return false;
  const Expr shape = shape_of(equation(given->args[0], given->args[1]));
  return question.any_formula([&shape](const Expr& formula) { return is_part(shape, formula); });
}

}  // namespace

bool is_copy(const Expr& given, const Expr& reference, const Question& question, Budget& budget) {
  const Expr ours = value_in(given);
  const Expr theirs = value_in(reference);
  if (!question.is_known()) return false;
  if (repeats_equation(given, reference, question)) return true;
  if (is_never_a_copy(ours)) return false;
  // An option's content stands in the question, but its letter is the answer.
  if (given->kind == Kind::choice && !choice_letter(reference).empty()) return false;
  const Expr wanted = shape_of(without_units(theirs));
  if (identical(shape_of(without_units(ours)), wanted)) return false;
  const Expr answer = shape_of(ours);
  return question.any_formula([&](const Expr& formula) {
    return is_part(answer, formula) || is_padded_part(formula, answer, wanted, budget) ||
           is_respelled(formula, answer, wanted, budget);
  });
}

}  // namespace rollmark::math
