#include "math/form/unfinished.h"

#include <algorithm>
#include <array>

#include "math/decide/relations.h"
#include "math/decide/values.h"
#include "math/form/numbers.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

using Items = std::vector<Expr>;

/// A set of one number is that number.
Expr single_value(const Expr& expr) {
  const Expr value = value_in(expr);
  return value->kind == Kind::set && value->args.size() == 1 ? single_value(value->args[0]) : value;
}

/// pi/6 is as finished as 30°.
bool is_multiple_of_pi(const Expr& expr) {
  return contains(expr, Kind::constant) && !contains(expr, Kind::sum) &&
         !contains(expr, Kind::function);
}

bool is_finished_number(const Expr& given, const Expr& reference) {
  if (given->kind == Kind::ratio) return std::ranges::all_of(given->args, is_plain_number);
  if (given->kind == Kind::quantity) return is_finished_number(given->args[0], reference);
  return is_plain_number(given) || is_single_operation(given) ||
         (contains(reference, Kind::degrees) && is_multiple_of_pi(given));
}

/// Whether every value in a tuple, a list, an interval or an inequality passes a test.
bool all_values(const Expr& expr, const auto& test) {
  const Expr value = value_in(expr);
  const bool holds_values = value->kind == Kind::bracket || value->kind == Kind::list ||
                            value->kind == Kind::set || value->kind == Kind::set_union ||
                            value->kind == Kind::relation;
  if (!holds_values)
    return !is_constant(value) || value->kind == Kind::choice || contains(value, Kind::infinity) ||
           test(value);
  return std::ranges::all_of(value->args, [&](const Expr& part) { return all_values(part, test); });
}

/// (2 + 3, 8) for (5, 8).
bool keeps_arithmetic(const Expr& given, const Expr& reference) {
  const auto is_finished = [&](const Expr& value) { return is_finished_number(value, reference); };
  return given->kind != Kind::matrix && all_values(reference, is_plain_number) &&
         !all_values(given, is_finished);
}

/// Functions that can stand for each other share a family. Empty for what counts as no function.
std::string_view family_of(const Node& node) {
  static constexpr std::array<std::string_view, 8> families{"sin cos tan cot sec csc cis",
                                                            "arcsin arccos arctan arccot",
                                                            "sinh cosh tanh coth",
                                                            "ln",
                                                            "floor ceil",
                                                            "abs min max",
                                                            "gcd lcm",
                                                            "factorial double factorial"};
  if (node.kind == Kind::series) return "series";
  if (node.kind != Kind::function) return "";
  const auto* family = std::ranges::find_if(
      families, [&node](std::string_view names) { return is_listed(node.text, names); });
  return family == families.end() ? "" : *family;
}

bool is_of_numbers(const Node& node) { return std::ranges::all_of(node.args, is_constant); }

/// sin x in the reference excuses no sin 30° in the answer.
bool keeps_function(const Expr& given, const Expr& reference) {
  return any_node(given, [&reference](const Node& own) {
    const std::string_view family = family_of(own);
    return !family.empty() && !any_node(reference, [&](const Node& other) {
      const bool is_kin = family_of(other) == family ||
                          (family.starts_with("factorial") && other.text == "binomial") ||
                          (family.starts_with("sinh") && is_listed(other.text, "e exp"));
      return is_kin && (!is_of_numbers(own) || is_of_numbers(other));
    });
  });
}

Items statements_in(const Expr& expr) {
  if (expr->kind == Kind::noted || (expr->kind == Kind::choice && !expr->args.empty()))
    return statements_in(expr->args[0]);
  return expr->kind == Kind::list || expr->kind == Kind::set ? expr->args : Items{expr};
}

/// The variable that stands alone on one side of a statement. Empty if none does.
std::string subject_of(const Expr& statement) {
  const auto stands_alone = [&statement](const Expr& side) {
    const auto holds_it = [&side](const Expr& other) {
      return variables_of(other).contains(side->text);
    };
    return side->kind == Kind::variable && std::ranges::count_if(statement->args, holds_it) == 1;
  };
  const auto side = std::ranges::find_if(statement->args, stands_alone);
  return side == statement->args.end() ? "" : (*side)->text;
}

bool states_a_relation(const Expr& expr) {
  return expr->kind == Kind::relation || expr->kind == Kind::named;
}

/// A curve may be written in any arrangement, and so may what the reference leaves unsolved too.
bool is_unsolved(const Expr& given, const Expr& reference) {
  const Items theirs = statements_in(reference);
  std::set<std::string> subjects;
  for (const Expr& item : theirs) {
    if (states_a_relation(item)) subjects.insert(is_equation(item) ? "" : subject_of(item));
  }
  if (subjects.contains("") || is_curve(reference)) return false;
  const auto is_wanted = [&subjects](const std::string& name) { return subjects.contains(name); };
  return std::ranges::any_of(statements_in(given), [&](const Expr& item) {
    // b = 2a is not solved for a.
    if (item->kind == Kind::named)
      return std::ranges::any_of(variables_of(item->args[1]), is_wanted) && subjects.size() == 1;
    if (item->kind != Kind::relation) return false;
    const std::string subject = subject_of(item);
    return subject.empty() || (is_equation(item) && !is_wanted(subject));
  });
}

}  // namespace

std::string_view unfinished_work(const Expr& given, const Expr& reference) {
  if (!choice_letter(given).empty() && !choice_letter(reference).empty()) return "";
  if (is_unsolved(given, reference)) return "it is still to be solved";
  const Expr ours = single_value(given);
  const Expr theirs = single_value(reference);
  if (theirs->kind == Kind::based || ours->kind == Kind::based)
    return ours->kind == theirs->kind && ours->text == theirs->text ? "" : "it is in another base";
  if (is_plain_number(theirs) && ours->kind != Kind::relation)
    return is_finished_number(ours, theirs) ? "" : "it is not worked out to a number";
  if (keeps_arithmetic(ours, theirs)) return "it is not worked out to numbers";
  return keeps_function(ours, reference) ? "it keeps a function that the reference has worked out"
                                         : "";
}

}  // namespace rollmark::math
