#include "math/decide/equivalence.h"

#include <algorithm>

#include "base/strings.h"
#include "math/decide/dummies.h"
#include "math/decide/regions.h"
#include "math/decide/relations.h"
#include "math/decide/values.h"
#include "math/letters.h"
#include "math/read/vocabulary.h"

namespace rollmark::math {
namespace {

using Items = std::vector<Expr>;

bool is_array(const Expr& expr) {
  return expr->kind == Kind::bracket || expr->kind == Kind::matrix;
}

/// A tuple's brackets, or a matrix's number of columns.
std::string shape_name(const Expr& array) {
  return array->text == as_unit_vectors ? "1" : array->text;
}

bool is_listing(const Expr& expr) { return expr->kind == Kind::list || expr->kind == Kind::set; }

/// With S = {1, 2} and x in {1, 2}.
bool is_collection(const Expr& expr) {
  return is_listing(expr->kind == Kind::named ? expr->args[1] : expr);
}

Items members(const Expr& expr) {
  if (!is_collection(expr)) return {expr};
  return expr->kind == Kind::named ? expr->args[1]->args : expr->args;
}

bool is_statement(const Expr& expr) { return expr->kind == Kind::named || is_equation(expr); }

/// As sin x and f(x) are of x.
bool is_function_of(const Expr& name, const Expr& variable) {
  return variable->kind == Kind::variable && !name->args.empty() &&
         variables_of(name).contains(variable->text);
}

/// x and y name different things. "area" and A may name the same, and so may x and x_1.
bool are_rival_names(const Expr& first, const Expr& second) {
  if (is_function_of(first, second) || is_function_of(second, first)) return true;
  if (first->kind != second->kind || first->kind == Kind::word) return false;
  if (first->kind != Kind::variable) return first->text.size() <= 3 && !identical(first, second);
  const std::string_view one = split(first->text, '_')[0];
  const std::string_view other = split(second->text, '_')[0];
  const bool are_alike =
      (one.size() == 1 && other.size() == 1) || (is_greek_letter(one) && is_greek_letter(other));
  return are_alike && one != other && (one == first->text) == (other == second->text);
}

/// x = 1, y = 2 is the point (1, 2), also if y is written first.
Items in_order_of_names(Items items) {
  const auto is_among = [&](std::string_view letters) {
    return std::ranges::all_of(items, [&](const Expr& item) {
      return item->kind == Kind::named && is_listed(item->args[0]->text, letters);
    });
  };
  if (is_among("x y z") || is_among("a b c d")) {
    std::ranges::sort(items, {}, [](const Expr& item) { return item->args[0]->text; });
  }
  return items;
}

/// As "max" and "maximum" are, or x and x_1.
bool are_akin(const Expr& first, const Expr& second) {
  if (!first->args.empty() || !second->args.empty()) return identical(first, second);
  return first->text.starts_with(second->text) || second->text.starts_with(first->text);
}

/// For each of the reference's names, the item that has it. Nothing if one is missing.
std::optional<Items> in_order_of(const Items& reference, Items items) {
  if (items.size() != reference.size()) return std::nullopt;
  for (auto place = items.begin(); const Expr& wanted : reference) {
    const auto has_name = [&wanted](auto is_alike) {
      return [&wanted, is_alike](const Expr& item) {
        return item->kind == Kind::named && is_alike(item->args[0], wanted->args[0]);
      };
    };
    auto found = std::find_if(place, items.end(), has_name(identical));
    if (found == items.end()) found = std::find_if(place, items.end(), has_name(are_akin));
    if (found == items.end()) return std::nullopt;
    std::iter_swap(place++, found);
  }
  return items;
}

/// Whether the options of a list, such as C, A, are those of a word such as AC.
bool spells_options(const Expr& list, const Expr& word) {
  if (!is_listing(list) || word->kind != Kind::word) return false;
  std::string letters;
  for (const Expr& item : list->args) letters += lowered(choice_letter(item));
  std::ranges::sort(letters);
  return letters.size() == list->args.size() && letters == word->text && letters.back() <= 'j';
}

class Comparison {
 public:
  explicit Comparison(Budget& budget) : budget_(budget) {}

  bool same(const Expr& given, const Expr& reference) {
    budget_.spend(1 + (given->size + reference->size) / 8);
    if (identical(given, reference)) return true;
    const auto either = [&](Kind kind) { return given->kind == kind || reference->kind == kind; };
    if (either(Kind::noted)) return same_noted(given, reference);
    if (either(Kind::choice) && !is_collection(given) && !is_collection(reference))
      return same_choice(given, reference);
    if (is_region(given) || is_region(reference)) {
      if (const auto verdict = same_region(given, reference, budget_)) return *verdict;
    }
    if (is_collection(given) || is_collection(reference)) return same_collection(given, reference);
    if (either(Kind::named)) return same_named(given, reference);
    if (either(Kind::relation)) return same_statement(given, reference);
    if (is_array(given) || is_array(reference))
      return same_array(as_point(given), as_point(reference));
    return same_value(given, reference, budget_);
  }

 private:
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

  /// A note on one side only is ignored, and so are notes of two kinds: n >= 1, and n in N.
  bool same_noted(const Expr& given, const Expr& reference) {
    if (given->kind != Kind::noted) return same(given, reference->args[0]);
    if (reference->kind != Kind::noted) return same(given->args[0], reference);
    const bool are_alike = given->args[1]->kind == reference->args[1]->kind;
    return same(given->args[0], reference->args[0]) &&
           (!are_alike || same(given->args[1], reference->args[1]));
  }

  bool same_collection(const Expr& given, const Expr& reference) {
    if (spells_options(given, reference) || spells_options(reference, given)) return true;
    if (same_as_tuple(given, reference, false) || same_as_tuple(reference, given, true))
      return true;
    const Items ours = members(given);
    const Items theirs = members(reference);
    if (!has_distinct_names(theirs)) return same_in_any_order(ours, theirs);
    if (const auto paired = in_order_of(theirs, ours)) return same_in_order(*paired, theirs);
    // Only its place says which of the reference's names a value is for.
    return given->text != "or" && given->kind == Kind::list && same_in_order(ours, theirs);
  }

  /// A bare list against one tuple.
  bool same_as_tuple(const Expr& list, const Expr& other, bool is_reference) {
    const Items others = members(other);
    if (list->kind != Kind::list || list->text == "or" || others.size() != 1) return false;
    const Expr tuple = make(Kind::bracket, "()", in_order_of_names(list->args));
    const Expr value = value_in(others[0]);
    return is_array(value) && (is_reference ? same(value, tuple) : same(tuple, value));
  }

  bool same_choice(const Expr& given, const Expr& reference) {
    const auto content = [](const Expr& expr) {
      return expr->kind == Kind::choice && !expr->args.empty() ? expr->args[0] : nullptr;
    };
    const std::string ours = choice_letter(given);
    const std::string theirs = choice_letter(reference);
    if (ours.empty() || theirs.empty()) {
      if (content(given)) return same(content(given), reference);
      return content(reference) && same(given, content(reference));
    }
    const bool have_numbers = content(given) && content(reference) && is_constant(content(given)) &&
                              is_constant(content(reference));
    return ours == theirs && (!have_numbers || same(content(given), content(reference)));
  }

  bool same_named(const Expr& given, const Expr& reference) {
    if (is_statement(given) && is_statement(reference)) {
      if (given->text == as_left_side) return false;
      const bool are_named = given->kind == reference->kind;
      if (are_named && !are_rival_names(given->args[0], reference->args[0]) &&
          same(given->args[1], reference->args[1]))
        return true;
      return given->text != as_membership && reference->text != as_membership &&
             same_relation(equation(given->args[0], given->args[1]),
                           equation(reference->args[0], reference->args[1]), budget_);
    }
    return given->kind == Kind::named ? same(given->args[1], reference)
                                      : same(given, reference->args[1]);
  }

  bool same_statement(const Expr& given, const Expr& reference) {
    if (given->kind != reference->kind) return false;
    return (given->text == reference->text && same_in_order(given->args, reference->args)) ||
           same_relation(given, reference, budget_);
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
    const bool same_shape =
        given->kind == reference->kind && shape_name(given) == shape_name(reference);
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
  return Comparison(budget).same(with_dummies_of(reference, given), reference);
}

}  // namespace rollmark::math
