#include "math/value/shorthands.h"

#include <algorithm>
#include <optional>

#include "base/strings.h"
#include "math/decide/numeric.h"

namespace rollmark::math {
namespace {

using Items = std::vector<Expr>;

constexpr int most_signs = 4;
constexpr long most_dotted_items = 1000;

std::optional<long> small_integer(const Expr& expr) {
  if (expr->kind != Kind::negative)
    return is_whole_number(expr) ? parse_number<int>(expr->text) : std::nullopt;
  const auto size = small_integer(expr->args[0]);
  return size ? std::optional(-*size) : std::nullopt;
}

/// Without the bold type or the hat of a unit vector.
Expr with_plain_letters(const Expr& expr) {
  return rewritten(expr, [](const Expr& node) -> Expr {
    if (node->kind != Kind::variable || !node->text.starts_with("unit ")) return nullptr;
    return make(node->text == "unit i" ? Kind::constant : Kind::variable, node->text.substr(5));
  });
}

bool has_letter(const Expr& expr, std::string_view letter) {
  return any_node(expr,
                  [letter](const Node& node) { return node.args.empty() && node.text == letter; });
}

/// Where i, j and k are 0, but for `letter`.
Expr coefficient_of(Expr sum, std::string_view letter) {
  for (const char* name : {"i", "j", "k"})
    sum = substituted(sum, name, integer(name == letter ? 1 : 0));
  return sum;
}

}  // namespace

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

Items without_dots(Items items) {
  const auto dots = std::ranges::find(items, "...", &Node::text);
  if (dots == items.begin() || dots == items.end() || dots + 1 == items.end()) return items;
  std::vector<long> numbers;
  for (const Expr& item : items) {
    if (const auto number = small_integer(value_in(item))) numbers.push_back(*number);
  }
  if (numbers.size() + 1 != items.size()) return items;
  const long span = numbers.back() - numbers[0];
  const long step = dots - items.begin() > 1 ? numbers[1] - numbers[0] : (span < 0 ? -1 : 1);
  if (step == 0 || span % step != 0 || span / step >= most_dotted_items) return items;
  const long count = span / step + 1;
  if (count < std::ssize(numbers)) return items;
  for (long at = 0; at < std::ssize(numbers); ++at) {
    const long place = at < dots - items.begin() ? at : at + count - std::ssize(numbers);
    if (numbers[at] != numbers[0] + place * step) return items;
  }
  items.resize(1);
  for (long place = 1; place < count; ++place) items.push_back(integer(numbers[0] + place * step));
  return items;
}

Expr with_vectors(const Expr& expr, Budget& budget) {
  if (expr->kind == Kind::quantity) {
    Expr amount = with_vectors(expr->args[0], budget);
    if (amount->kind == Kind::matrix) return amount;
  }
  Expr plain = with_plain_letters(expr);
  const bool has_k = has_letter(plain, "k");
  const bool is_marked = plain != expr;
  if (!is_marked && !(has_letter(plain, "i") && (has_k || has_letter(plain, "j")))) return expr;
  Items cells;
  Items terms{negated(plain)};
  for (const char* letter : {"i", "j", "k"}) {
    cells.push_back(coefficient_of(plain, letter));
    terms.push_back(times(cells.back(), make(Kind::variable, letter)));
  }
  const Expr rest = substituted(make(Kind::sum, "", terms), "i", make(Kind::variable, "i"));
  if (!is_always_zero(rest, budget)) return plain;
  cells.resize(has_k ? 3 : 2);
  return make(Kind::matrix, as_unit_vectors, std::move(cells));
}

Expr in_space(const Expr& expr) {
  if (expr->kind != Kind::matrix || expr->text != as_unit_vectors || expr->args.size() != 2)
    return nullptr;
  return make(Kind::matrix, as_unit_vectors, {expr->args[0], expr->args[1], integer(0)});
}

}  // namespace rollmark::math
