#include "math/decide/values.h"

#include "core/strings.h"
#include "math/decide/numeric.h"
#include "math/letters.h"
#include "math/read/units.h"

namespace rollmark::math {
namespace {

bool same_number(const Expr& first, const Expr& second, Budget& budget) {
  return identical(first, second) || is_always_zero(minus(first, second), budget);
}

/// Without its degree or percent signs, except those in a function's argument.
Expr unmarked(const Expr& expr, Kind mark) {
  return rewritten(expr, [mark](const Expr& node) -> Expr {
    if (node->kind == Kind::function) return node;
    return node->kind == mark ? node->args[0] : nullptr;
  });
}

/// A sign or a base on one side only may count, or may be left out.
bool same_amount(const Expr& first, const Expr& second, Budget& budget) {
  if (same_number(first, second, budget)) return true;
  const auto is_marked = [](const Expr& expr) {
    return unmarked(unmarked(expr, Kind::degrees), Kind::percent) != expr;
  };
  if (is_marked(first) != is_marked(second)) {
    const auto bare = [](const Expr& expr) {
      return unmarked(unmarked(expr, Kind::degrees), Kind::percent);
    };
    return same_number(bare(first), bare(second), budget);
  }
  const bool one_has_base = (first->kind == Kind::based && second->kind == Kind::number) ||
                            (first->kind == Kind::number && second->kind == Kind::based);
  return one_has_base && first->text == second->text;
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
  if (either(Kind::quantity)) return same_quantity(first, second, budget);
  if (either(Kind::ratio)) return same_ratio(first, second, budget);
  if (infinite_sign(first) != 0) return infinite_sign(first) == infinite_sign(second);
  if (either(Kind::word) && same_words(letters_of(first), letters_of(second))) return true;
  if (first->kind == Kind::word && second->kind == Kind::word) return false;
  const std::string letter = choice_letter(first);
  if (is_listed(letter, "A B C D") && letter == choice_letter(second)) return true;
  return same_amount(first, second, budget);
}

bool is_rounding_of(const Expr& decimal, const Expr& exact, Budget& budget) {
  if (decimal->kind == Kind::quantity) return is_rounding_of(decimal->args[0], exact, budget);
  if (exact->kind == Kind::quantity) return is_rounding_of(decimal, exact->args[0], budget);
  if (decimal->kind == Kind::negative) {
    return is_rounding_of(decimal->args[0], negated(exact), budget);
  }
  if (decimal->kind == Kind::percent || decimal->kind == Kind::degrees) {
    const Expr scale = make(decimal->kind, "", {integer(1)});
    return is_rounding_of(decimal->args[0], over(exact, scale), budget);
  }
  const std::size_t point = decimal->text.find('.');
  if (decimal->kind != Kind::number || point == npos || !variables_of(exact).empty()) return false;
  const Expr step =
      raised(integer(10), integer(static_cast<long>(point + 1) - std::ssize(decimal->text)));
  return sign_of(minus(applied("abs", {minus(decimal, exact)}), step), budget) == Sign::negative;
}

}  // namespace rollmark::math
