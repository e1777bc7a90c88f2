#include "math/grader.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "math/answer.h"
#include "math/decide/numeric.h"
#include "math/find/final_answer.h"
#include "math/form/copy.h"
#include "math/form/unfinished.h"
#include "math/letters.h"
#include "math/read/units.h"
#include "math/reference.h"
#include "rollout/reasoning.h"

namespace rollmark {
namespace math {
namespace {

Score broken(std::string_view reference, std::string_view fault) {
  return {.status = ScoreStatus::error,
          .reason = fmt::format(R"(the reference "{}" {}. Mend it, or remove the row.)",
                                excerpt(reference), fault)};
}

Score unanswered(std::string reason) {
  return {.value = 0, .status = ScoreStatus::no_answer, .reason = std::move(reason)};
}

/// Why an answer that has the reference's value earns nothing. Empty if it is right.
std::string_view objection_to(const Match& match, const Question& question, Budget& budget) {
  const std::string_view work = unfinished_work(match.given, match.reference);
  if (!work.empty()) return work;
  return is_copy(match.given, match.reference, question, budget) ? "it repeats the question" : "";
}

/// As "18 cents" is for the reference 18, where the question asks how many dollars.
bool is_in_other_unit(const Match& match, const Question& question, Budget& budget) {
  if (match.given->kind != Kind::quantity || match.reference->kind == Kind::quantity) return false;
  const std::string counted = question.counted();
  const auto given = read_unit(match.given->text);
  const auto asked = counted.size() > 2 ? read_unit(counted) : std::nullopt;
  return given && asked && given->dimension == asked->dimension &&
         !is_always_zero(minus(given->size, asked->size), budget);
}

Score compared(const Answer& given, const Answer& reference, const MathOptions& options,
               Budget& budget) {
  const bool as_text = given.meanings.empty() || reference.meanings.empty();
  const std::string how = as_text ? ", compared as text" : "";
  Score right{.value = 1, .reason = "equal to the reference" + how};
  if (given.spelling == reference.spelling) return right;
  std::string_view objection;
  for (const Match& match : matches(given, reference, budget)) {
    objection = options.any_form ? "" : objection_to(match, Question(options.prompt), budget);
    if (is_in_other_unit(match, Question(options.prompt), budget))
      objection = "in another unit than the question asks for";
    if (objection.empty()) return right;
  }
  if (objection.empty()) return {.value = 0, .reason = "not equal to the reference" + how};
  return {.value = 0, .reason = fmt::format("it has the reference's value, but {}", objection)};
}

Score graded(std::string text, const Answer& reference, const MathOptions& options) {
  const Question question(options.prompt);
  Score score;
  try {
    Budget budget;
    Answer given(text, Side::response, question, budget);
    const bool may_be_sentence =
        given.fault == Answer::Fault::unreadable && given.spelling != reference.spelling;
    if (auto value = may_be_sentence ? value_of_sentence(text) : std::nullopt) {
      text = std::move(*value);
      given = Answer(text, Side::response, question, budget);
    }
    if (given.fault == Answer::Fault::inconsistent && given.spelling != reference.spelling)
      return unanswered(fmt::format("\"{}\" is not one answer", excerpt(text)));
    score = compared(given, reference, options, budget);
  } catch (const OverBudget&) {
    score = {.value = 0,
             .status = ScoreStatus::undecided,
             .reason = "too costly to compare with the reference"};
  }
  score.answer = std::move(text);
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

Score grade(FinalText response, std::string_view reference, const MathOptions& options) {
  const std::string text = reference_answer(reference);
  try {
    Budget budget;
    const Answer wanted(text, Side::reference, Question(""), budget);
    if (const auto fault = fault_of(text, wanted, budget); !fault.empty())
      return broken(text, fault);
    const auto found = find_final_answer(response, options.strict, Question(options.prompt));
    if (!found) return unanswered(options.strict ? "no boxed answer" : "no final answer");
    Score score = graded(*found, wanted, options);
    if (score.value == 1 || !needs_decimal_comma(text, *found)) return score;
    return broken(text, "may be a decimal, which needs a point, or a list, which needs a space");
  } catch (const OverBudget&) {
    return broken(text, "is too long or too costly to compute");
  }
}

std::optional<std::string> final_answer_of(FinalText response) {
  try {
    return find_final_answer(response, /*boxed_only=*/false, Question(""));
  } catch (const OverBudget&) {
    return std::nullopt;
  }
}

}  // namespace math

Score verify_math(std::string_view response, std::string_view reference, MathOptions options) {
  return math::grade({after_reasoning(response, opens_reasoning(options.prompt))}, reference,
                     options);
}

bool same_answer(std::string_view first, std::string_view second) {
  using namespace math;
  try {
    Budget budget;
    const Answer one(first, Side::response, Question(""), budget);
    const Answer other(second, Side::response, Question(""), budget);
    return one.spelling == other.spelling || !matches(one, other, budget).empty() ||
           !matches(other, one, budget).empty();
  } catch (const OverBudget&) {
    return first == second;
  }
}

}  // namespace rollmark
