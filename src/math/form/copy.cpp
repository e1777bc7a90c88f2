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

/// Whether the answer only writes some part of a formula in another way that is no shorter, and no
/// nearer to the reference: (x+2)(x+2) for "expand (x+2)^2".
bool is_respelled_part(const Expr& formula, const Expr& answer, const Expr& reference,
                       Budget& budget) {
  if (formula->kind == Kind::relation) {
    return std::ranges::any_of(formula->args, [&](const Expr& side) {
      return is_respelled_part(side, answer, reference, budget);
    });
  }
  return !is_constant(answer) && answer->size >= formula->size &&
         outline_of(answer) == outline_of(formula) && outline_of(answer) != outline_of(reference) &&
         equivalent(formula, answer, budget);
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
           is_respelled_part(formula, answer, wanted, budget);
  });
}

}  // namespace rollmark::math
