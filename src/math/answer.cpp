#include "math/answer.h"

#include <algorithm>

#include "core/strings.h"
#include "math/decide/equivalence.h"
#include "math/find/assertion.h"
#include "math/find/markup.h"
#include "math/letters.h"
#include "math/read/lexer.h"
#include "math/read/parser.h"
#include "math/read/unicode.h"

namespace rollmark::math {
namespace {

Expr parse(std::string_view text, Doubts& doubts, Budget& budget) {
  budget.spend(1 + std::ssize(text));
  return Parser(lex(text, doubts), doubts).answer();
}

/// Throws Unreadable if the likeliest reading fails.
std::vector<Expr> readings_of(std::string_view text, Side side, Budget& budget) {
  Doubts first;
  std::vector<Expr> readings{parse(text, first, budget)};
  for (int index = 0; index < static_cast<int>(Doubt::count); ++index) {
    const auto doubt = static_cast<Doubt>(index);
    // As a reference, 1,2 is always a list.
    if (!first.met(doubt) || (doubt == Doubt::decimal_comma && side == Side::reference)) continue;
    try {
      Doubts other(doubt);
      readings.push_back(parse(text, other, budget));
    } catch (const Unreadable&) {
      continue;
    }
  }
  return readings;
}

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

/// The parts of an unreadable response that may be its value: what follows the last "=" of a
/// derivation, and what a sentence asserts.
std::vector<std::string> parts_to_try(const std::string& text) {
  std::vector<std::string> parts;
  const std::size_t equals = text.rfind('=');
  for (const std::string_view mark : {" or ", "if ", "otherwise"}) {
    if (text.find(mark) != npos) return parts;
  }
  if (equals != npos && equals > 0 && !is_any_of(text[equals - 1], "<>!")) {
    parts.push_back(text.substr(equals + 1));
  }
  const std::vector<Piece> pieces = read_prose(without_text_commands(text));
  if (auto value = asserted_value(pieces, true)) parts.push_back(std::move(*value));
  return parts;
}

}  // namespace

Answer::Answer(std::string_view written, Side side, Budget& budget) {
  if (written.size() > most_answer_bytes) throw OverBudget();
  const std::string text = without_unicode_math(without_bold(trimmed(written)));
  spelling = spelling_of(text);
  try {
    readings = readings_of(text, side, budget);
    return;
  } catch (const Unreadable& failure) {
    is_incomplete = failure.is_incomplete;
  }
  if (side == Side::reference || is_incomplete) return;
  for (const std::string& part : parts_to_try(text)) {
    try {
      readings = readings_of(part, side, budget);
      return;
    } catch (const Unreadable&) {
      continue;
    }
  }
}

bool matches(const Answer& given, const Answer& reference, Budget& budget) {
  if (given.spelling == reference.spelling) return true;
  if (given.readings.empty() || reference.readings.empty()) return false;
  // Only one side at a time takes a less likely reading, or 100,200 would equal 200,100.
  const auto matches_given = [&](const Expr& other) {
    return equivalent(given.readings[0], other, budget);
  };
  const auto matches_reference = [&](const Expr& own) {
    return equivalent(own, reference.readings[0], budget);
  };
  return std::ranges::any_of(reference.readings, matches_given) ||
         std::any_of(given.readings.begin() + 1, given.readings.end(), matches_reference);
}

}  // namespace rollmark::math
