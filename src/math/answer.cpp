#include "math/answer.h"

#include <algorithm>

#include "base/strings.h"
#include "math/decide/equivalence.h"
#include "math/decide/relations.h"
#include "math/decide/values.h"
#include "math/form/shape.h"
#include "math/letters.h"
#include "math/read/lexer.h"
#include "math/read/parse.h"
#include "math/read/unicode.h"
#include "math/value/chains.h"
#include "math/value/settle.h"
#include "math/value/shorthands.h"

namespace rollmark::math {
namespace {

std::string spelling_of(std::string_view text) {
  try {
    Doubts doubts;
    std::string spelling;
    for (const Lexeme& lexeme : lex(text, doubts)) {
      spelling += lexeme.text.size() > 1 ? lowered(lexeme.text) : lexeme.text;
      spelling += lexeme.is_alphabetic() ? "" : " ";
    }
    return spelling;
  } catch (const Unreadable&) {
    return std::string(text);
  }
}

std::string_view without_bold(std::string_view text) {
  const bool is_bold = text.size() > 4 && text.starts_with("**") && text.ends_with("**");
  return is_bold ? text.substr(2, text.size() - 4) : text;
}

/// The text under the first doubt that it raised and that can be read. Null if there is none.
Expr other_reading(std::string_view text, Side side, const Doubts& raised, Budget& budget) {
  for (int index = 0; index < static_cast<int>(Doubt::count); ++index) {
    const auto doubt = static_cast<Doubt>(index);
    // As a reference, 1,2 is always a list.
    if (!raised.met(doubt) || (doubt == Doubt::decimal_comma && side == Side::reference)) continue;
    try {
      Doubts granted(doubt);
      return settled(parse(text, side, granted, budget), budget);
    } catch (const Unreadable&) {
      continue;
    }
  }
  return nullptr;
}

/// x + y = 50 is a line, unless the question may be asking for x + y.
Expr value_of_left_side(const Expr& equation, const Question& question, Budget& budget) {
  if (!is_equation(equation)) return nullptr;
  Expr named = as_named_value(equation, budget);
  if (!named) return nullptr;
  const Expr left = shape_of(equation->args[0]);
  const bool is_exponential = left->kind == Kind::power && is_constant(left->args[0]);
  if (!question.is_known()) return is_exponential ? nullptr : named;
  const auto has_its_letters = [letters = variables_of(left)](const Expr& formula) {
    return std::ranges::includes(variables_of(formula), letters);
  };
  if (!is_curve(equation) && !question.any_formula(has_its_letters)) return named;
  const auto is_asked = [&left](const Expr& formula) {
    return formula->kind != Kind::relation && stands_in(left, formula);
  };
  return question.any_formula(is_asked) ? named : nullptr;
}

std::string digits_in(std::string_view text) {
  std::string digits;
  std::ranges::copy_if(text, std::back_inserter(digits), is_digit);
  return digits;
}

/// Whether the question lists this number under this letter. Any other content is not checked.
bool is_listed_option(const Expr& choice, const Question& question, Budget& budget) {
  const Expr content = value_in(choice->args[0]);
  if (!is_constant(content) || !contains(content, Kind::number) || !question.is_known())
    return true;
  const auto text = question.option(choice->text[0]);
  if (!text || text->size() > most_answer_bytes) return false;
  const Answer option(*text, Side::reference, Question(""), budget);
  if (!option.meanings.empty() && equivalent(content, option.meanings[0], budget)) return true;
  // The option may be a phrase around the number.
  std::string digits;
  any_node(content, [&digits](const Node& node) {
    if (node.kind == Kind::number) digits += digits_in(node.text);
    return false;
  });
  return digits == digits_in(*text);
}

/// "(B) 25%" stands for B and for 25, and has no room for a third meaning.
Expr with_checked_letter(const Expr& choice, const Question& question, Budget& budget) {
  if (!is_listed_option(choice, question, budget)) return choice->args[0];
  const Expr bare = without_marks(choice->args[0]);
  return bare ? make(Kind::choice, choice->text, {bare}) : choice;
}

bool has_two_meanings(const Expr& value) {
  return value->kind == Kind::choice && !value->args.empty();
}

}  // namespace

Answer::Answer(std::string_view written, Side side, const Question& question, Budget& budget) {
  if (written.size() > most_answer_bytes) throw OverBudget();
  const std::string text = without_unicode_math(without_bold(trimmed(written)));
  spelling = spelling_of(text);
  Doubts doubts;
  Expr value;
  try {
    value = settled(parse(text, side, doubts, budget), budget);
    if (!value) fault = Fault::inconsistent;
  } catch (const Unreadable& failure) {
    fault = failure.is_incomplete ? Fault::incomplete : Fault::unreadable;
  }
  if (!value) return;
  bool has_letter = false;
  value = rewritten(value, [&](const Expr& part) -> Expr {
    if (!has_two_meanings(part)) return nullptr;
    Expr checked = with_checked_letter(part, question, budget);
    has_letter |= has_two_meanings(checked);
    return checked;
  });
  meanings.push_back(value);
  if (has_letter) return;

  Expr second = in_space(value_in(value));
  if (!second && side == Side::response) second = value_of_left_side(value, question, budget);
  if (!second) second = without_marks(value);
  if (!second) second = other_reading(text, side, doubts, budget);
  if (!second) return;
  // Another reading of the text has the letters again that the question does not bear out.
  meanings.push_back(rewritten(
      second, [](const Expr& part) { return has_two_meanings(part) ? part->args[0] : nullptr; }));
}

std::vector<Match> matches(const Answer& given, const Answer& reference, Budget& budget) {
  std::vector<Match> found;
  if (given.meanings.empty() || reference.meanings.empty()) return found;
  // Only one side at a time takes its second meaning, or 100,200 would equal 200,100. A sign that
  // both have counts, or 0.8% would equal 80%.
  const bool are_marked = without_marks(given.meanings[0]) && without_marks(reference.meanings[0]);
  const std::size_t most = are_marked ? 0 : 1;
  for (std::size_t own = 0; own < given.meanings.size(); ++own) {
    for (std::size_t other = 0; other < reference.meanings.size() && own + other <= most; ++other) {
      const Match pair{given.meanings[own], reference.meanings[other]};
      if (equivalent(pair.given, pair.reference, budget)) found.push_back(pair);
    }
  }
  return found;
}

bool is_restatement(std::string_view remark, std::string_view answer) {
  if (remark == answer) return true;
  try {
    Budget budget;
    const Answer first(answer, Side::response, Question(""), budget);
    const Answer second(remark, Side::response, Question(""), budget);
    if (first.meanings.empty() || second.meanings.empty()) return first.spelling == second.spelling;
    return !matches(first, second, budget).empty() ||
           restates(first.meanings[0], second.meanings[0], budget) ||
           is_rounding_of(value_in(second.meanings[0]), value_in(first.meanings[0]), Rounding::any,
                          budget);
  } catch (const OverBudget&) {
    return false;
  }
}

}  // namespace rollmark::math
