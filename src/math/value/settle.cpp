#include "math/value/settle.h"

#include <algorithm>
#include <span>

#include "math/decide/equivalence.h"
#include "math/decide/regions.h"
#include "math/decide/values.h"
#include "math/form/numbers.h"
#include "math/value/chains.h"
#include "math/value/shorthands.h"

namespace rollmark::math {
namespace {

using Items = std::vector<Expr>;

struct NoSingleValue : std::exception {};

bool is_condition(const Expr& expr) {
  const bool is_membership = expr->kind == Kind::named && expr->text == as_membership;
  return is_membership || (expr->kind == Kind::relation && !is_equation(expr));
}

bool is_choice(const Expr& expr) {
  const bool is_capital = expr->kind == Kind::variable && expr->text == choice_letter(expr);
  return is_capital || expr->kind == Kind::choice;
}

/// Whether a condition only says where a formula holds, as n > 0 does after 2^n.
bool limits_variables_of(const Expr& condition, const Expr& formula) {
  if (is_region(formula)) return false;
  const std::set<std::string> known = variables_of(value_in(formula));
  return std::ranges::any_of(variables_of(condition),
                             [&known](const std::string& name) { return known.contains(name); });
}

/// n = 1, 2, 3, ...
bool runs_through_values(std::span<const Expr> items) {
  return items.size() > 2 && items[0]->kind == Kind::named && items.back()->text == "..." &&
         std::ranges::all_of(items.subspan(1, items.size() - 2), is_constant);
}

class Settler {
 public:
  explicit Settler(Budget& budget) : budget_(budget) {}

  Expr settle(const Expr& expr) {
    budget_.spend(1);
    switch (expr->kind) {
      case Kind::noted:
        if (expr->text == as_premise) return implied(settle(expr->args[0]), settle(expr->args[1]));
        return with_note(settle(expr->args[0]), settle(expr->args[1]));
      case Kind::list:
        if (expr->text == "and") refuse_contradiction(expr->args);
        return expr->text == "or" ? alternatives(members(expr->args)) : listed(members(expr->args));
      case Kind::set:
        return gathered(Kind::set, "", members(expr->args));
      case Kind::choice:
        return expr->args.empty() ? expr : make(Kind::choice, expr->text, {settle(expr->args[0])});
      case Kind::relation:
        return relation(expr);
      default:
        return value(expr);
    }
  }

 private:
  Expr value(const Expr& expr) {
    if (!contains(expr, Kind::plus_minus)) return with_vectors(expr, budget_);
    return make(Kind::list, ",", without_plus_minus(expr));
  }

  Expr relation(const Expr& expr) {
    const bool is_membership = expr->text == std::string(1, Relation::element);
    Expr read = is_membership       ? make(Kind::named, as_membership, expr->args)
                : is_equation(expr) ? end_of_chain(expr, budget_)
                                    : expr;
    if (!read) throw NoSingleValue();
    if (read->kind == Kind::relation) return read;
    if (read->kind != Kind::named) return settle(read);
    const Expr inside = settle(read->args[1]);
    if (inside->kind != Kind::list) return make(Kind::named, read->text, {read->args[0], inside});
    Items each;
    for (const Expr& item : inside->args)
      each.push_back(make(Kind::named, "", {read->args[0], item}));
    return make(Kind::list, ",", std::move(each));
  }

  /// With the two values of a plus-minus sign, and the numbers that dots stand for.
  Items members(const Items& written) {
    Items all;
    for (const Expr& item : written) {
      Expr one = settle(item);
      // The 2 of "x != 1, 2".
      const bool is_excluded = !all.empty() &&
                               all.back()->text == std::string(1, Relation::unequal) &&
                               is_constant(one) && one->kind != Kind::list;
      if (is_excluded) one = make(Kind::relation, all.back()->text, {all.back()->args[0], one});
      const bool has_both_signs = one->kind == Kind::list && item->kind != Kind::list;
      std::ranges::copy(has_both_signs ? one->args : Items{one}, std::back_inserter(all));
    }
    return without_dots(std::move(all));
  }

  /// A repeat counts in a list with commas, which may be a tuple or give a double root.
  Expr listed(Items items) {
    const std::span<const Expr> rest = std::span(items).subspan(1);
    if (rest.empty()) return items[0];
    if (runs_through_values(rest) && limits_variables_of(rest[0], items[0])) return items[0];
    Items conditions;
    while (items.size() > 1 && is_condition(items.back()) &&
           limits_variables_of(items.back(), items[items.size() - 2 - count_before(items)])) {
      conditions.push_back(std::move(items.back()));
      items.pop_back();
    }
    Expr main = items.size() == 1 ? items[0] : make(Kind::list, ",", std::move(items));
    if (conditions.empty()) return main;
    const Expr note = conditions.size() == 1 ? conditions[0] : make(Kind::list, ",", conditions);
    return make(Kind::noted, "", {main, note});
  }

  /// The conditions that stand between the last one and the last formula.
  static std::size_t count_before(const Items& items) {
    const auto formula = std::find_if_not(items.rbegin() + 1, items.rend() - 1, is_condition);
    return formula - (items.rbegin() + 1);
  }

  Expr gathered(Kind kind, const std::string& text, const Items& items) {
    Items kept;
    for (const Expr& item : items) {
      budget_.spend(std::ssize(kept) / 8);
      const auto is_twin = [&item](const Expr& other) { return identical(item, other); };
      if (std::ranges::none_of(kept, is_twin)) kept.push_back(item);
    }
    return make(kind, text, std::move(kept));
  }

  /// Values after "or" are one value said again, or else all the solutions.
  Expr alternatives(Items items) {
    if (items.size() > 2 && is_condition(items.back()) &&
        limits_variables_of(items.back(), items[0])) {
      const Expr note = items.back();
      items.pop_back();
      return make(Kind::noted, "", {alternatives(std::move(items)), note});
    }
    Expr best = items[0];
    const bool is_one_value = std::ranges::all_of(items, [&](const Expr& item) {
      if (!restates(best, item, budget_)) return false;
      const bool is_plainer = !is_plain_number(value_in(best)) && is_plain_number(value_in(item));
      if (is_rounding_of(value_in(best), value_in(item), Rounding::decimals, budget_) ||
          (is_plainer && equivalent(best, item, budget_)))
        best = item;
      return true;
    });
    if (is_one_value) return best;
    if (std::ranges::all_of(items, is_choice)) throw NoSingleValue();
    return gathered(Kind::list, "or", items);
  }

  /// No x has "x < 1 and x > 3".
  void refuse_contradiction(const Items& bounds) {
    const auto both = intervals_of(make(Kind::intersection, "", bounds), budget_);
    if (both && both->empty()) throw NoSingleValue();
  }

  Expr implied(const Expr& conclusion, const Expr& premise) {
    if (!equivalent(premise, conclusion, budget_)) throw NoSingleValue();
    return conclusion;
  }

  Expr with_note(const Expr& main, const Expr& note) {
    if (note->kind == Kind::variable) return main;
    // "5 at x = 2" says where a value is reached.
    const auto is_place = [](const Expr& part) {
      return part->kind == Kind::named && part->text.empty();
    };
    const Items parts = note->kind == Kind::list ? note->args : Items{note};
    if (runs_through_values(parts)) return main;
    if (std::ranges::all_of(parts, is_place) && is_constant(value_in(main))) return main;
    if (is_region(main) && is_region(note)) return make(Kind::list, ",", {main, note});
    if (!is_condition(parts.back()) || !limits_variables_of(note, main)) throw NoSingleValue();
    return make(Kind::noted, "", {main, note});
  }

  Budget& budget_;
};

}  // namespace

Expr settled(const Expr& parsed, Budget& budget) {
  try {
    return Settler(budget).settle(parsed);
  } catch (const NoSingleValue&) {
    return nullptr;
  }
}

bool restates(const Expr& first, const Expr& second, Budget& budget) {
  const auto rounds = [&budget](const Expr& rounded, const Expr& exact) {
    // 2.5 and 2.54 are two guesses.
    return amount_of(exact)->kind != Kind::number &&
           is_rounding_of(rounded, exact, Rounding::decimals, budget);
  };
  if (first->kind == Kind::choice && second->kind == Kind::choice) {
    const bool have_content = !first->args.empty() && !second->args.empty();
    return first->text == second->text &&
           (!have_content || restates(first->args[0], second->args[0], budget));
  }
  // Each would bring its own digits as a second meaning.
  if (contains(first, Kind::based) || contains(second, Kind::based))
    return identical(first, second);
  return equivalent(first, second, budget) || rounds(value_in(first), value_in(second)) ||
         rounds(value_in(second), value_in(first));
}

}  // namespace rollmark::math
