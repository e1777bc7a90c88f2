#include "math/decide/equivalence.h"

#include <algorithm>

#include "math/decide/numeric.h"
#include "math/decide/regions.h"
#include "math/decide/relations.h"
#include "math/decide/values.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

constexpr int most_signs = 4;

using Items = std::vector<Expr>;

bool is_equation(const Expr& expr) {
  return expr->kind == Kind::relation && expr->text.find_first_not_of("=~") == npos;
}

bool is_array(const Expr& expr) {
  return expr->kind == Kind::bracket || expr->kind == Kind::matrix;
}

/// S = {1, 2}, or x in {1, 2}.
bool names_a_set(const Expr& expr) {
  return expr->kind == Kind::relation && is_listed(expr->text, "= e") &&
         expr->args[1]->kind == Kind::set;
}

bool is_collection(const Expr& expr) {
  return names_a_set(expr) || expr->kind == Kind::list || expr->kind == Kind::set ||
         contains(expr, Kind::plus_minus);
}

/// What may stand before "=" merely to name a value: x, f(x), (x, y), AB, dy/dx.
bool is_name(const Expr& expr) {
  if (expr->kind == Kind::bracket || expr->kind == Kind::product ||
      expr->kind == Kind::reciprocal) {
    return std::ranges::all_of(expr->args, is_name);
  }
  return expr->kind == Kind::variable || expr->kind == Kind::call || expr->kind == Kind::word ||
         (expr->kind == Kind::constant && expr->text != "pi");
}

bool is_single_letter(const Expr& expr) {
  return expr->kind == Kind::variable && expr->text.size() == 1;
}

/// With 5 = x turned round.
Expr name_first(const Expr& equation) {
  const Items& sides = equation->args;
  if (sides.size() != 2 || !variables_of(sides[0]).empty() || !is_name(sides[1])) return equation;
  return make(Kind::relation, equation->text, {sides[1], sides[0]});
}

/// The values that each choice of signs gives. With a -+ among them, the signs go together.
Items without_plus_minus(const Expr& expr) {
  int signs = 0;
  const bool are_linked = any_node(expr, [&signs](const Node& node) {
    signs += node.kind == Kind::plus_minus ? 1 : 0;
    return node.kind == Kind::plus_minus && node.text == "-+";
  });
  if (signs > most_signs) throw OverBudget();
  Items values;
  for (unsigned choice = 0; choice < (are_linked ? 2U : 1U << signs); ++choice) {
    int place = 0;
    std::function<Expr(const Expr&)> settle = [&](const Expr& node) -> Expr {
      if (node->kind != Kind::plus_minus) return nullptr;
      const bool is_second = (choice >> (are_linked ? 0 : place++) & 1U) != 0;
      const Expr operand = rewritten(node->args[0], settle);
      return is_second == (node->text == "+-") ? negated(operand) : operand;
    };
    values.push_back(rewritten(expr, settle));
  }
  return values;
}

/// x = 1, y = 2 is the point (1, 2), also if y is written first.
Items in_order_of_names(Items items) {
  const auto is_among = [&](std::string_view letters) {
    return std::ranges::all_of(items, [&](const Expr& item) {
      return is_equation(item) && is_listed(item->args[0]->text, letters);
    });
  };
  if (is_among("x y z") || is_among("a b c d")) {
    std::ranges::sort(items, {}, [](const Expr& item) { return item->args[0]->text; });
  }
  return items;
}

class Comparison {
 public:
  explicit Comparison(Budget& budget) : budget_(budget) {}

  bool same(const Expr& given, const Expr& reference) {
    budget_.spend(1 + (given->size + reference->size) / 8);
    if (identical(given, reference)) return true;
    if (is_region(given) || is_region(reference)) {
      if (const auto verdict = same_region(unnamed(given), unnamed(reference), budget_))
        return *verdict;
    }
    if (is_collection(given) || is_collection(reference)) return same_collection(given, reference);
    if (given->kind == Kind::choice || reference->kind == Kind::choice) {
      return same_choice(given, reference);
    }
    if (is_equation(given) || is_equation(reference)) return same_equation(given, reference);
    if (given->kind == Kind::relation || reference->kind == Kind::relation) {
      return same_inequality(given, reference);
    }
    if (is_array(given) || is_array(reference))
      return same_array(as_point(given), as_point(reference));
    return same_value(given, reference, budget_);
  }

 private:
  /// The interval of "S = [0, 1)".
  static Expr unnamed(const Expr& expr) {
    if (!is_equation(expr)) return expr;
    const Expr& last = expr->args.back();
    return is_region(last) || last->kind == Kind::bracket ? last : expr;
  }

  bool same_in_order(const Items& given, const Items& reference) {
    return std::ranges::equal(
        given, reference, [this](const Expr& one, const Expr& other) { return same(one, other); });
  }

  bool same_in_any_order(const Items& given, Items reference) {
    if (given.size() != reference.size()) return false;
    for (const Expr& item : given) {
      const auto match =
          std::ranges::find_if(reference, [&](const Expr& other) { return same(item, other); });
      if (match == reference.end()) return false;
      reference.erase(match);
    }
    return true;
  }

  static Items members(const Expr& expr) {
    if (names_a_set(expr)) return members(expr->args.back());
    Items all;
    const bool is_listing = expr->kind == Kind::list || expr->kind == Kind::set;
    for (const Expr& item : is_listing ? expr->args : Items{expr}) {
      std::ranges::copy(item->kind == Kind::set ? Items{item} : without_plus_minus(item),
                        std::back_inserter(all));
    }
    return all;
  }

  /// "1/3 or 0.33" names one value.
  Items distinct(const Items& items, bool merges_roundings) {
    Items kept;
    for (const Expr& item : items) {
      const auto twin = std::ranges::find_if(kept, [&](const Expr& other) {
        return same(item, other) || (merges_roundings && (is_rounding_of(item, other, budget_) ||
                                                          is_rounding_of(other, item, budget_)));
      });
      if (twin == kept.end()) kept.push_back(item);
    }
    return kept;
  }

  bool same_collection(const Expr& given, const Expr& reference) {
    const Items ours = members(given);
    const Items theirs = members(reference);
    if (same_as_tuple(given, ours, theirs, false) || same_as_tuple(reference, theirs, ours, true)) {
      return true;
    }
    // A repeat counts only where both sides list their values with commas.
    const auto counts = [](const Expr& expr) {
      return expr->kind == Kind::list && expr->text != "or";
    };
    if (counts(given) && counts(reference)) return same_in_any_order(ours, theirs);
    const bool restates = given->kind == Kind::list && given->text == "or" && theirs.size() == 1;
    if (!restates) return same_in_any_order(distinct(ours, false), distinct(theirs, false));
    return distinct(ours, true).size() == 1 &&
           std::ranges::any_of(ours, [&](const Expr& item) { return same(item, theirs[0]); });
  }

  /// A bare list against one tuple.
  bool same_as_tuple(const Expr& list, const Items& items, const Items& other, bool is_reference) {
    if (list->kind != Kind::list || list->text == "or" || other.size() != 1) return false;
    const Expr tuple = make(Kind::bracket, "()", in_order_of_names(items));
    const Expr value = is_equation(other[0]) ? other[0]->args.back() : other[0];
    return is_array(value) && (is_reference ? same(value, tuple) : same(tuple, value));
  }

  bool same_choice(const Expr& given, const Expr& reference) {
    const auto content = [](const Expr& expr) {
      return expr->kind == Kind::choice && !expr->args.empty() ? expr->args[0] : nullptr;
    };
    const std::string ours = choice_letter(given);
    const std::string theirs = choice_letter(reference);
    if (!ours.empty() && !theirs.empty()) return ours == theirs;
    if (content(given)) return same(content(given), reference);
    return content(reference) && same(given, content(reference));
  }

  /// Its last side, and the side before if the last only rounds that.
  Items values_of(const Expr& expr) {
    if (!is_equation(expr)) return {expr};
    const Expr& last = expr->args.back();
    const Expr& before = expr->args[expr->args.size() - 2];
    if (is_name(before) || !is_close(last, before, expr->text.back())) return {last};
    return {before, last};
  }

  bool is_close(const Expr& last, const Expr& before, char relation) {
    if (is_rounding_of(last, before, budget_)) return true;
    if (relation != Relation::about) return false;
    const auto amount = [](const Expr& side) {
      return side->kind == Kind::quantity ? side->args[0] : side;
    };
    const Expr gap = applied("abs", {minus(amount(last), amount(before))});
    const Expr allowed = over(applied("abs", {amount(before)}), integer(10));
    return sign_of(minus(gap, allowed), budget_) == Sign::negative;
  }

  /// x + y = 50 gives a value where it is the response, but as a reference it is an equation.
  static bool gives_a_value(const Expr& equation, bool is_reference) {
    const Expr& first = equation->args[0];
    const Expr& last = equation->args.back();
    if (is_name(first) || variables_of(first).empty() || equation->args.size() > 2) return true;
    return !is_reference && !(first->kind == Kind::sum && last->text == "0");
  }

  bool same_equation(Expr given, Expr reference) {
    if (is_equation(given)) given = name_first(given);
    if (is_equation(reference)) reference = name_first(reference);
    if (is_equation(given) && is_equation(reference)) {
      if (same_relation(given, reference, budget_)) return true;
      const Expr& ours = given->args[0];
      const Expr& theirs = reference->args[0];
      const bool are_rivals = (is_single_letter(ours) && is_single_letter(theirs)) ||
                              (ours->kind == theirs->kind && ours->kind != Kind::variable &&
                               ours->kind != Kind::word && ours->text.size() <= 2);
      if (are_rivals ? !identical(ours, theirs) : !is_name(ours) || !is_name(theirs)) return false;
    } else if (is_equation(given) ? !gives_a_value(given, false)
                                  : !gives_a_value(reference, true)) {
      return false;
    }
    const Items theirs = values_of(reference);
    return std::ranges::any_of(values_of(given), [&](const Expr& value) {
      return std::ranges::any_of(theirs, [&](const Expr& other) { return same(value, other); });
    });
  }

  bool same_inequality(const Expr& given, const Expr& reference) {
    if (given->kind != reference->kind) {
      // "x in {1, 2}" where the set cannot be drawn on the line.
      const Expr& relation = given->kind == Kind::relation ? given : reference;
      if (relation->text != std::string(1, Relation::element)) return false;
      return relation == given ? same(given->args[1], reference) : same(given, reference->args[1]);
    }
    return (given->text == reference->text && same_in_order(given->args, reference->args)) ||
           same_relation(given, reference, budget_);
  }

  static bool is_vector(const Expr& expr) {
    if (expr->kind == Kind::bracket) return expr->text == "()" || expr->text == "[]";
    return expr->text == "1" || expr->text == std::to_string(expr->args.size());
  }

  /// The coordinates of a named point, P(5, -2).
  static Expr as_point(const Expr& expr) {
    const bool is_point =
        expr->kind == Kind::call && expr->args.size() > 1 && is_upper(expr->text[0]);
    return is_point ? make(Kind::bracket, "()", expr->args) : expr;
  }

  /// [[1, 2], [3, 4]] as a matrix.
  static Expr as_matrix(const Expr& expr) {
    if (expr->kind != Kind::bracket) return expr;
    Items cells;
    for (const Expr& row : expr->args) {
      if (row->kind != Kind::bracket || row->args.size() != expr->args[0]->args.size()) return expr;
      std::ranges::copy(row->args, std::back_inserter(cells));
    }
    return make(Kind::matrix, std::to_string(expr->args[0]->args.size()), std::move(cells));
  }

  bool same_array(Expr given, Expr reference) {
    if (!is_array(given) || !is_array(reference)) return false;
    if (given->kind != reference->kind) {
      given = as_matrix(given);
      reference = as_matrix(reference);
    }
    const bool is_pair = given->kind == Kind::bracket && given->args.size() == 2;
    const bool same_shape = given->kind == reference->kind && given->text == reference->text;
    // The brackets of two numbers may be an interval's, and a row is not a column.
    const bool shape_matters =
        given->kind == reference->kind && (is_pair || given->kind == Kind::matrix);
    if (!same_shape && (shape_matters || !is_vector(given) || !is_vector(reference))) return false;
    return same_in_order(given->args, reference->args);
  }

  Budget& budget_;
};

}  // namespace

bool equivalent(const Expr& given, const Expr& reference, Budget& budget) {
  return Comparison(budget).same(given, reference);
}

}  // namespace rollmark::math
