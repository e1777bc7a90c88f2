#include "math/form/shape.h"

#include <algorithm>
#include <tuple>

namespace rollmark::math {
namespace {

using Items = std::vector<Expr>;

bool precedes(const Expr& first, const Expr& second) {
  const auto head = [](const Expr& expr) { return std::tie(expr->size, expr->kind, expr->text); };
  if (head(first) != head(second)) return head(first) < head(second);
  const auto [own, other] = std::ranges::mismatch(first->args, second->args, identical);
  return own != first->args.end() && other != second->args.end() && precedes(*own, *other);
}

bool is_number(const Expr& expr, std::string_view digits) {
  return expr->kind == Kind::number && expr->text == digits;
}

Expr sorted(Kind kind, const std::string& text, Items items) {
  std::ranges::sort(items, precedes);
  return make(kind, text, std::move(items));
}

Expr opposite(const Expr& shape) {
  return shape->kind == Kind::negative ? shape->args[0] : negated(shape);
}

/// A sum or a product of shapes, without the number that changes nothing.
Expr flattened(Kind kind, const Items& parts, std::string_view neutral) {
  Items items;
  for (const Expr& part : parts) {
    if (part->kind == kind) items.insert(items.end(), part->args.begin(), part->args.end());
    if (part->kind != kind && !is_number(part, neutral)) items.push_back(part);
  }
  if (items.empty()) return make(Kind::number, std::string(neutral));
  return items.size() == 1 ? items[0] : sorted(kind, "", std::move(items));
}

Expr product_of(Items factors) {
  bool is_negative = false;
  for (Expr& factor : factors) {
    if (factor->kind != Kind::negative) continue;
    is_negative = !is_negative;
    factor = factor->args[0];
  }
  const Expr product = flattened(Kind::product, factors, "1");
  return is_negative ? negated(product) : product;
}

Expr inverse(const Expr& shape) {
  if (is_number(shape, "1")) return shape;
  if (shape->kind == Kind::negative) return negated(inverse(shape->args[0]));
  if (shape->kind != Kind::product) return make(Kind::reciprocal, "", {shape});
  Items factors(shape->args.size());
  std::ranges::transform(shape->args, factors.begin(), inverse);
  return product_of(std::move(factors));
}

Expr relation_of(std::string relations, Items sides) {
  if (relations.find_first_not_of("=!") == std::string::npos)
    return sorted(Kind::relation, relations, sides);
  if (relations[0] == Relation::greater || relations[0] == Relation::at_least) {
    std::ranges::reverse(sides);
    std::ranges::reverse(relations);
    std::ranges::transform(relations, relations.begin(), mirrored);
  }
  return make(Kind::relation, relations, std::move(sides));
}

}  // namespace

Expr shape_of(const Expr& expr) {
  Items args(expr->args.size());
  std::ranges::transform(expr->args, args.begin(), shape_of);
  switch (expr->kind) {
    case Kind::sum:
      return flattened(Kind::sum, args, "0");
    case Kind::product:
      return product_of(std::move(args));
    case Kind::negative:
      return is_number(args[0], "0") ? args[0] : opposite(args[0]);
    case Kind::reciprocal:
      return inverse(args[0]);
    case Kind::power:
      return is_number(args[1], "1") ? args[0] : raised(args[0], args[1]);
    case Kind::relation:
      return relation_of(expr->text, std::move(args));
    case Kind::list:
    case Kind::set:
      return sorted(Kind::set, "", std::move(args));
    case Kind::quantity:
      return make(Kind::quantity, "", std::move(args));
    default:
      return make(expr->kind, expr->text, std::move(args));
  }
}

bool stands_in(const Expr& part, const Expr& whole) {
  if (part->size > whole->size) return false;
  if (identical(part, whole)) return true;
  const bool has_parts =
      part->kind == whole->kind && (part->kind == Kind::sum || part->kind == Kind::product);
  if (has_parts && std::ranges::includes(whole->args, part->args, precedes)) return true;
  return std::ranges::any_of(whole->args,
                             [&part](const Expr& arg) { return stands_in(part, arg); });
}

}  // namespace rollmark::math
