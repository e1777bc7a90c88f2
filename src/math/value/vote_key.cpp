#include <algorithm>

#include "base/strings.h"
#include "math/answer.h"
#include "math/decide/numeric.h"
#include "math/decide/regions.h"
#include "math/decide/values.h"
#include "math/grader.h"

namespace rollmark::math {
namespace {

std::string key_of(const Expr& expr, Budget& budget);

std::vector<std::string> keys_of(const std::vector<Expr>& items, Budget& budget) {
  std::vector<std::string> keys;
  keys.reserve(items.size());
  for (const Expr& item : items) keys.push_back(key_of(item, budget));
  return keys;
}

std::string enclosed(std::string_view brackets, const std::vector<std::string>& keys) {
  return brackets[0] + joined(keys, ",") + brackets[1];
}

/// In x = 1, y = 2 the names give the order, as a tuple's places do.
std::string key_of_collection(const Expr& expr, Budget& budget) {
  if (expr->args.size() == 1) return key_of(expr->args[0], budget);
  std::vector<Expr> items = expr->args;
  if (has_distinct_names(items)) {
    std::ranges::sort(items, {}, [](const Expr& item) { return item->args[0]->text; });
    return enclosed("()", keys_of(items, budget));
  }
  std::vector<std::string> keys = keys_of(items, budget);
  std::ranges::sort(keys);
  return enclosed("{}", keys);
}

std::string key_of_region(const std::vector<Expr>& pieces, Budget& budget) {
  std::vector<std::string> keys;
  keys.reserve(pieces.size());
  for (const Expr& piece : pieces)
    keys.push_back(enclosed(piece->text, keys_of(piece->args, budget)));
  return joined(keys, "u");
}

/// Multiples of an equation share the quotient of its values at two points.
std::string key_of_equation(const Expr& expr, Budget& budget) {
  const Expr here = minus(expr->args[0], expr->args[1]);
  const Expr elsewhere = rewritten(here, [](const Expr& node) {
    return node->kind == Kind::variable ? make(Kind::variable, node->text + " elsewhere") : nullptr;
  });
  return '=' + fingerprint(over(here, elsewhere), budget);
}

std::string key_of(const Expr& expr, Budget& budget) {
  if (expr->kind == Kind::choice) return key_of(make(Kind::variable, expr->text), budget);
  if (const Expr inside = value_in(expr); inside != expr) return key_of(inside, budget);
  if (const auto pieces = is_region(expr) && expr->kind != Kind::bracket
                              ? intervals_of(expr, budget)
                              : std::nullopt)
    return key_of_region(*pieces, budget);
  const std::vector<Expr>& args = expr->args;
  switch (expr->kind) {
    case Kind::quantity:
    case Kind::degrees:
      return key_of(args[0], budget);
    case Kind::infinity:
    case Kind::word:
      return '"' + replaced(expr->text, " ", "") + '"';
    case Kind::list:
    case Kind::set:
      return key_of_collection(expr, budget);
    case Kind::bracket:
      return enclosed(expr->text, keys_of(args, budget));
    case Kind::matrix:
      return (is_vector(expr) ? "" : expr->text) + enclosed("()", keys_of(args, budget));
    case Kind::ratio:
      if (args.size() == 2) return fingerprint(over(args[0], args[1]), budget);
      return enclosed("::", keys_of(args, budget));
    case Kind::relation:
      if (expr->text == "=") return key_of_equation(expr, budget);
      return expr->text + enclosed("<>", keys_of(args, budget));
    default:
      if (expr->kind == Kind::negative && args[0]->kind == Kind::infinity) return "-\"\"";
      return fingerprint(expr, budget);
  }
}

}  // namespace

std::string vote_key(std::string_view answer) {
  try {
    Budget budget;
    const Answer read(answer, Side::response, Question(""), budget);
    return read.meanings.empty() ? "text " + read.spelling : key_of(read.meanings[0], budget);
  } catch (const OverBudget&) {
    return "text " + std::string(answer);
  }
}

}  // namespace rollmark::math
