#include <fmt/format.h>

#include "core/strings.h"
#include "math/answer.h"
#include "math/decide/numeric.h"
#include "math/find/final_answer.h"
#include "math/letters.h"
#include "rollmark/math.h"

namespace rollmark {
namespace {

using namespace math;

Score broken(std::string_view reference, std::string_view fault) {
  return {.status = ScoreStatus::error,
          .reason = fmt::format(R"(the reference "{}" {}. Mend it, or remove the row.)",
                                excerpt(reference), fault)};
}

bool is_plain_arithmetic(const Expr& expr) {
  return !any_node(expr, [](const Node& node) {
    return node.kind == Kind::variable || node.kind == Kind::infinity ||
           (node.kind > Kind::function && node.kind != Kind::based);
  });
}

/// Why nothing can be graded against a reference. Empty if it is sound.
std::string_view fault_of(const std::string& text, const Answer& reference, Budget& budget) {
  const auto has_content = [](char c) { return is_alphanumeric(c) || !is_ascii(c); };
  const bool is_cell_error = text.starts_with('#') && is_any_of(text.back(), "!?");
  if (is_cell_error || is_listed(lowered(text), "nan null n/a #n/a <na>"))
    return "is a missing value";
  if (text.starts_with("{\"")) return "is a JSON object, whose member --reference-field can name";
  if (reference.readings.empty() && std::ranges::none_of(reference.spelling, has_content))
    return "is empty";
  if (reference.is_incomplete) return "is incomplete";
  const bool has_no_value = !reference.readings.empty() &&
                            is_plain_arithmetic(reference.readings[0]) &&
                            sign_of(reference.readings[0], budget) == Sign::undefined;
  return has_no_value ? "has no value" : "";
}

Score graded(const FinalAnswer& found, const Answer& reference) {
  Score score{.value = 0, .answer = found.text};
  try {
    Budget budget;
    const Answer given(found.text, Side::response, budget);
    const bool is_right =
        matches(given, reference, budget) ||
        (!found.other_form.empty() &&
         matches(Answer(found.other_form, Side::response, budget), reference, budget));
    const bool as_text = given.readings.empty() || reference.readings.empty();
    score.value = is_right ? 1 : 0;
    score.reason = is_right ? "equal to the reference" : "not equal to the reference";
    if (as_text) score.reason += ", compared as text";
  } catch (const OverBudget&) {
    score.status = ScoreStatus::undecided;
    score.reason = "too costly to compare with the reference";
  }
  return score;
}

/// A spreadsheet may write 1.5 as 1,5, which otherwise is a list.
bool needs_decimal_comma(const std::string& reference, const std::string& answer) {
  const auto parts =
      split(std::string_view(reference).substr(reference.starts_with('-') ? 1 : 0), ',');
  const bool is_doubtful = parts.size() == 2 && is_digits(parts[0]) && is_digits(parts[1]) &&
                           (parts[1].size() != 3 || parts[0] == "0");
  return is_doubtful && same_answer(answer, replaced(reference, ",", "."));
}

}  // namespace

Score verify_math(std::string_view response, std::string_view reference, MathOptions options) {
  const std::string text = reference_answer(reference);
  try {
    Budget budget;
    const Answer wanted(text, Side::reference, budget);
    if (const auto fault = fault_of(text, wanted, budget); !fault.empty())
      return broken(text, fault);
    if (const auto found = find_final_answer(response, options.strict)) {
      Score score = graded(*found, wanted);
      if (score.value == 1 || !needs_decimal_comma(text, found->text)) return score;
      return broken(text, "may be a decimal, which needs a point, or a list, which needs a space");
    }
  } catch (const OverBudget&) {
    return broken(text, "is too long or too costly to compute");
  }
  return {.value = 0,
          .status = ScoreStatus::no_answer,
          .reason = options.strict ? "no boxed answer" : "no final answer"};
}

bool same_answer(std::string_view first, std::string_view second) {
  try {
    Budget budget;
    const Answer one(first, Side::response, budget);
    const Answer other(second, Side::response, budget);
    return matches(one, other, budget) || matches(other, one, budget);
  } catch (const OverBudget&) {
    return first == second;
  }
}

}  // namespace rollmark
