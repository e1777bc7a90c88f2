#include "math/decide/values.h"

#include "base/strings.h"
#include "math/decide/numeric.h"
#include "math/letters.h"
#include "math/read/units.h"

namespace rollmark::math {
namespace {

bool same_number(const Expr& first, const Expr& second, Budget& budget) {
  return identical(first, second) || is_always_zero(minus(first, second), budget);
}

struct Clock {
  int hour;
  int minute;
  /// am, pm or empty.
  std::string half;
};

std::optional<Clock> clock_of(const Expr& expr) {
  const bool has_unit = expr->kind == Kind::quantity;
  const Expr& time = has_unit ? expr->args[0] : expr;
  std::string half = has_unit ? lowered(split(expr->text, ' ')[0]) : "";
  if (!is_listed(half, "am pm")) half.clear();
  const bool has_minutes = time->kind == Kind::ratio && time->args.size() == 2;
  if (has_minutes ? time->args[1]->text.size() != 2 : half.empty()) return std::nullopt;
  const auto hour = parse_number<int>(has_minutes ? time->args[0]->text : time->text);
  const auto minute = has_minutes ? parse_number<int>(time->args[1]->text) : 0;
  if (!hour || !minute || *hour > 24 || *minute > 59) return std::nullopt;
  if (*hour > 12 || *hour == 0) half = *hour % 24 == 0 ? "am" : "pm";
  return Clock{*hour % 12, *minute, half};
}

bool same_clock(const Clock& first, const Clock& second) {
  return first.hour == second.hour && first.minute == second.minute &&
         (first.half == second.half || first.half.empty() || second.half.empty());
}

bool same_ratio(const Expr& first, const Expr& second, Budget& budget) {
  if (first->kind != Kind::ratio) return same_ratio(second, first, budget);
  const std::vector<Expr>& parts = first->args;
  if (second->kind != Kind::ratio) {
    return parts.size() == 2 && same_number(over(parts[0], parts[1]), second, budget);
  }
  if (parts.size() != second->args.size()) return false;
  for (std::size_t at = 1; at < parts.size(); ++at) {
    const Expr own = over(parts[at - 1], parts[at]);
    if (!same_number(own, over(second->args[at - 1], second->args[at]), budget)) return false;
  }
  return true;
}

/// The word of a unit that says which way the amount goes. Usually empty.
std::string direction_of(const Expr& quantity) {
  const std::string unit = lowered(quantity->text);
  for (const std::string_view word : split(unit, ' ')) {
    if (is_listed(word,
                  "north south east west up down increase decrease profit loss clockwise "
                  "counterclockwise"))
      return std::string(word);
  }
  return "";
}

bool same_quantity(const Expr& first, const Expr& second, Budget& budget) {
  if (first->kind != Kind::quantity) return same_quantity(second, first, budget);
  const Expr& amount = first->args[0];
  if (second->kind != Kind::quantity) return same_value(amount, second, budget);
  const std::string heading = direction_of(first);
  if (!heading.empty() && !direction_of(second).empty() && heading != direction_of(second))
    return false;
  const std::optional<Unit> one = read_unit(first->text);
  const std::optional<Unit> other = read_unit(second->text);
  if (!one || !other || (one->dimension == other->dimension && identical(one->size, other->size))) {
    return same_value(amount, second->args[0], budget);
  }
  return one->dimension == other->dimension &&
         same_number(times(amount, one->size), times(second->args[0], other->size), budget);
}

/// 1 for infinity, -1 for minus infinity, and otherwise 0.
int infinite_sign(const Expr& expr) {
  if (expr->kind == Kind::negative) return -infinite_sign(expr->args[0]);
  return expr->kind == Kind::infinity ? 1 : 0;
}

bool same_words(const std::string& first, const std::string& second) {
  return replaced(first, " ", "") == replaced(second, " ", "");
}

/// Short words such as "up" parse as products.
std::string letters_of(const Expr& expr) {
  if (expr->kind == Kind::word) return expr->text;
  std::string letters;
  for (const Expr& factor : expr->kind == Kind::product ? expr->args : std::vector{expr}) {
    if (factor->kind != Kind::variable && factor->kind != Kind::constant) return "";
    letters += lowered(factor->text);
  }
  return letters;
}

}  // namespace

std::string choice_letter(const Expr& expr) {
  if (expr->kind == Kind::choice) return expr->text;
  const bool is_letter_alone = expr->kind == Kind::variable || expr->kind == Kind::constant;
  if (!is_letter_alone || expr->text.size() != 1) return "";
  const char letter = expr->text[0];
  return {is_upper(letter) ? letter : static_cast<char>(letter - 'a' + 'A')};
}

bool same_value(const Expr& first, const Expr& second, Budget& budget) {
  const auto either = [&](Kind kind) { return first->kind == kind || second->kind == kind; };
  if (const auto one = clock_of(first), other = clock_of(second); one && other) {
    return same_clock(*one, *other);
  }
  // 3:45 PM is a time, and no ratio.
  const auto is_time = [](const Expr& expr) {
    return expr->kind == Kind::quantity && expr->args[0]->kind == Kind::ratio && clock_of(expr);
  };
  if (is_time(first) || is_time(second)) return false;
  if (either(Kind::quantity)) return same_quantity(first, second, budget);
  if (either(Kind::ratio)) return same_ratio(first, second, budget);
  if (infinite_sign(first) != 0) return infinite_sign(first) == infinite_sign(second);
  if (either(Kind::word) && same_words(letters_of(first), letters_of(second))) return true;
  if (first->kind == Kind::word && second->kind == Kind::word) return false;
  const std::string letter = choice_letter(first);
  if (is_listed(letter, "A B C D") && letter == choice_letter(second)) return true;
  return same_number(first, second, budget);
}

Expr without_marks(const Expr& expr) {
  const Expr bare = rewritten(expr, [](const Expr& node) -> Expr {
    if (node->kind == Kind::function) return node;
    if (node->kind == Kind::based && is_digits(node->text)) return make(Kind::number, node->text);
    return node->kind == Kind::degrees || node->kind == Kind::percent ? node->args[0] : nullptr;
  });
  return bare == expr ? nullptr : bare;
}

bool is_rounding_of(const Expr& rounded, const Expr& exact, Rounding rounding, Budget& budget) {
  const auto rounds = [&](const Expr& one, const Expr& other) {
    return is_rounding_of(one, other, rounding, budget);
  };
  const std::vector<Expr>& args = rounded->args;
  if (rounded->kind == Kind::quantity) return rounds(args[0], exact);
  if (exact->kind == Kind::quantity) return rounds(rounded, exact->args[0]);
  if (rounded->kind == Kind::negative) return rounds(args[0], negated(exact));
  if (rounded->kind == Kind::percent || rounded->kind == Kind::degrees) {
    const bool is_bare =
        rounded->kind == Kind::degrees && !without_marks(exact) && rounds(args[0], exact);
    return is_bare || rounds(args[0], over(exact, make(rounded->kind, "", {integer(1)})));
  }
  // 3.33 x 10^-4.
  if (rounded->kind == Kind::product && args.size() == 2 && args[1]->kind == Kind::power)
    return args[1]->args[0]->text == "10" && rounds(args[0], over(exact, args[1]));

  if (rounded->kind != Kind::number || !is_constant(exact)) return false;
  const std::size_t point = rounded->text.find('.');
  if (point == npos && rounding == Rounding::decimals) return false;
  const long places = point == npos ? 0 : std::ssize(rounded->text) - static_cast<long>(point + 1);
  const Expr gap = applied("abs", {minus(rounded, exact)});
  return sign_of(gap, budget) == Sign::positive &&
         sign_of(minus(gap, raised(integer(10), integer(-places))), budget) == Sign::negative;
}

bool is_vector(const Expr& expr) {
  if (expr->kind == Kind::bracket) return expr->text == "()" || expr->text == "[]";
  return expr->text == "1" || expr->text == as_unit_vectors ||
         expr->text == std::to_string(expr->args.size());
}

bool has_distinct_names(const std::vector<Expr>& items) {
  std::set<std::string_view> names;
  for (const Expr& item : items) {
    // x_1 and x_2 are two solutions for x.
    if (item->kind == Kind::named) names.insert(split(item->args[0]->text, '_')[0]);
  }
  return items.size() > 1 && names.size() == items.size();
}

}  // namespace rollmark::math
