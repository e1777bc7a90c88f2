#include "math/decide/dummies.h"

#include <algorithm>

#include "math/letters.h"

namespace rollmark::math {
namespace {

using Names = std::vector<std::string>;

/// The x and y of f(x, y) = ..., or the n of a_n = ...
Names arguments_of(const Expr& expr) {
  if (expr->kind == Kind::noted) return arguments_of(expr->args[0]);
  if (expr->kind != Kind::named) return {};
  const Expr& name = expr->args[0];
  const std::size_t script = name->text.rfind('_');
  if (name->kind == Kind::variable && script != npos) return {name->text.substr(script + 1)};
  Names names;
  for (const Expr& arg : name->args) {
    if (name->kind != Kind::call || arg->kind != Kind::variable) return {};
    names.push_back(arg->text);
  }
  return names;
}

/// The letters of one value that the other lacks.
Names own_letters(const Expr& expr, const Expr& other) {
  Names names;
  std::ranges::set_difference(variables_of(value_in(expr)), variables_of(value_in(other)),
                              std::back_inserter(names));
  return names;
}

bool is_constant_of_integration(const std::string& letter, const Expr& expr) {
  const Expr sum = value_in(expr);
  const auto has_it = [&letter](const Expr& term) { return variables_of(term).contains(letter); };
  return is_listed(letter, "C c K k D C_0 C_1 c_1") && sum->kind == Kind::sum &&
         variables_of(sum).size() > 1 && std::ranges::count_if(sum->args, has_it) == 1 &&
         std::ranges::find_if(sum->args, has_it)->get()->kind == Kind::variable;
}

/// It is said to be a whole number, or it counts turns of an angle.
bool runs_through_integers(const std::string& letter, const Expr& expr) {
  return is_listed(letter, "k n m") &&
         any_node(expr,
                  [](const Node& node) {
                    return node.text == "set Z" || node.text == "pi" || node.kind == Kind::degrees;
                  }) &&
         (expr->kind == Kind::noted || contains(expr, Kind::sum));
}

Expr renamed(const Expr& expr, const Names& from, const Names& to) {
  return rewritten(expr, [&](const Expr& node) -> Expr {
    const auto found = std::ranges::find(from, node->text);
    if (node->kind != Kind::variable || found == from.end()) return nullptr;
    return make(Kind::variable, to[found - from.begin()]);
  });
}

}  // namespace

Expr with_dummies_of(const Expr& reference, const Expr& given) {
  const Names ours = own_letters(given, reference);
  const Names theirs = own_letters(reference, given);
  if (ours.empty() || ours.size() != theirs.size()) return given;
  const Names arguments = arguments_of(given);
  const Names wanted = arguments_of(reference);
  const auto is_argument = [&wanted](const std::string& name) {
    return std::ranges::count(wanted, name) > 0;
  };
  if (arguments.size() == wanted.size() && std::ranges::all_of(theirs, is_argument))
    return renamed(given, arguments, wanted);
  if (ours.size() != 1) return given;
  const bool are_constants = (ours[0] == "C" || theirs[0] == "C") &&
                             is_constant_of_integration(ours[0], given) &&
                             is_constant_of_integration(theirs[0], reference);
  const bool are_counters =
      is_listed(ours[0], "k n m") && runs_through_integers(theirs[0], reference);
  return are_constants || are_counters ? renamed(given, ours, theirs) : given;
}

}  // namespace rollmark::math
