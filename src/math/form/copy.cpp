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

}  // namespace

bool is_copy(const Expr& given, const Expr& reference, const Question& question, Budget& budget) {
  const Expr ours = value_in(given);
  const Expr theirs = value_in(reference);
  if (!question.is_known() || is_never_a_copy(ours)) return false;
  // An option's content stands in the question, but its letter is the answer.
  if (given->kind == Kind::choice && !choice_letter(reference).empty()) return false;
  const Expr wanted = shape_of(without_units(theirs));
  if (identical(shape_of(without_units(ours)), wanted)) return false;
  const Expr answer = shape_of(ours);
  return question.any_formula([&](const Expr& formula) {
    return is_part(answer, formula) || is_padded_part(formula, answer, wanted, budget);
  });
}

}  // namespace rollmark::math
