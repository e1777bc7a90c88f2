// Cuts an answer's lexemes into its name, its value and its note, and parses each.
#include "math/read/parse.h"

#include "base/strings.h"
#include "math/letters.h"
#include "math/read/labels.h"
#include "math/read/lexer.h"
#include "math/read/parser.h"
#include "math/read/vocabulary.h"

namespace rollmark::math {
namespace {

using Type = Lexeme::Type;
using Lexemes = std::vector<Lexeme>;

bool is_among(const Lexeme& lexeme, std::string_view symbols) {
  return lexeme.type == Type::symbol && is_listed(lexeme.text, symbols);
}

bool is_word(const Lexeme& lexeme, std::string_view words) {
  return lexeme.is_alphabetic() && is_listed(lowered(lexeme.text), words);
}

int depth_change(const Lexeme& lexeme) {
  if (is_among(lexeme, "( [ { \\{ begin cases")) return 1;
  return is_among(lexeme, ") ] } \\} end") ? -1 : 0;
}

/// In "5 (or 6)" and "1/3 (~ 0.33)", the brackets hide nothing.
void open_alternatives(Lexemes& lexemes) {
  Lexemes kept;
  std::vector<bool> is_dropped;
  for (std::size_t at = 0; at < lexemes.size(); ++at) {
    if (lexemes[at].is("(")) {
      const Lexeme& next = lexemes[std::min(at + 1, lexemes.size() - 1)];
      is_dropped.push_back(is_among(next, "or ~ = mod") || is_word(next, "base"));
      if (is_dropped.back()) continue;
    } else if (lexemes[at].is(")") && !is_dropped.empty()) {
      const bool drop = is_dropped.back();
      is_dropped.pop_back();
      if (drop) continue;
    }
    kept.push_back(std::move(lexemes[at]));
  }
  lexemes = std::move(kept);
}

/// A wide space between two values, as in x = 1 \quad y = 2, separates them.
void separate_at_gaps(Lexemes& lexemes) {
  if (std::ranges::none_of(lexemes, &Lexeme::after_gap)) return;
  Lexemes separated;
  for (Lexeme& lexeme : lexemes) {
    const bool follows_value =
        !separated.empty() &&
        (separated.back().type == Type::number || separated.back().is("}") ||
         (separated.back().type == Type::letters && is_lower(separated.back().text[0])));
    const bool starts_value = lexeme.type == Type::number || is_among(lexeme, "frac sqrt") ||
                              (lexeme.type == Type::letters && lexeme.text.size() == 1);
    if (lexeme.after_gap && follows_value && starts_value) separated.push_back({Type::symbol, ","});
    separated.push_back(std::move(lexeme));
  }
  lexemes = std::move(separated);
}

void remove_quotes(Lexemes& lexemes) {
  if (lexemes.size() < 3 || !lexemes.front().is("'") || !lexemes.back().is("'")) return;
  lexemes.pop_back();
  lexemes.erase(lexemes.begin());
}

/// "+ constant" is "+ C".
void name_constant(Lexemes& lexemes) {
  if (lexemes.size() > 2 && lexemes[lexemes.size() - 2].is("+") &&
      is_word(lexemes.back(), "constant const"))
    lexemes.back() = {Type::letters, "C"};
}

bool starts_note(const Lexeme& lexeme) {
  // In italics, "at" is a product.
  return is_word(
             lexeme,
             "for where when with if since because which provided given assuming whenever valid") ||
         (lexeme.type == Type::word && is_word(lexeme, "at as"));
}

/// Where the bracket at the very end opens. The size if there is none.
std::size_t last_bracket(const Lexemes& lexemes) {
  if (lexemes.empty() || !lexemes.back().is(")")) return lexemes.size();
  int depth = 0;
  for (std::size_t at = lexemes.size(); at-- > 0;) {
    depth += depth_change(lexemes[at]);
    if (depth == 0) return lexemes[at].is("(") ? at : lexemes.size();
  }
  return lexemes.size();
}

/// Takes "for all n", "where k is an integer" or "(x != 3)" off the end.
Lexemes take_note(Lexemes& lexemes) {
  const auto is_condition = [](const Lexeme& lexeme) {
    return is_among(lexeme, "!= < > <= >= in notin") || starts_note(lexeme);
  };
  const auto bracket = lexemes.begin() + static_cast<std::ptrdiff_t>(last_bracket(lexemes));
  auto start = lexemes.begin();
  for (int depth = 0; start != lexemes.end(); depth += depth_change(*start++)) {
    if (depth == 0 && starts_note(*start)) break;
  }
  const bool is_bracketed = start == lexemes.end();
  if (is_bracketed) {
    const bool follows_value =
        bracket != lexemes.begin() && !is_among(*(bracket - 1), "or and cup cap");
    const bool is_note =
        std::any_of(bracket, lexemes.end(), is_condition) ||
        (lexemes.end() - bracket > 3 && bracket->after_space && (bracket + 2)->is("="));
    if (!follows_value || !is_note) return {};
    start = bracket;
  }
  // Words alone, as in "none for sale", are a phrase.
  if (std::all_of(lexemes.begin(), start, [](const Lexeme& one) { return one.type == Type::word; }))
    return {};
  if (std::none_of(start, lexemes.end(),
                   [](const Lexeme& one) { return one.text.size() == 1 && one.text != "a"; }) &&
      std::all_of(start, lexemes.end(), std::mem_fn(&Lexeme::is_alphabetic)))
    return {};
  Lexemes note(start + (is_bracketed ? 1 : 0), lexemes.end() - (is_bracketed ? 1 : 0));
  lexemes.erase(start, lexemes.end());
  while (!lexemes.empty() && is_among(lexemes.back(), ", & row")) lexemes.pop_back();
  return note;
}

/// The condition that a note states, or its bare variable if it only says "for all n".
Expr parse_note(Lexemes note, Side side, Doubts& doubts) {
  const auto has = [&note](std::string_view words) {
    return std::ranges::any_of(note, [words](const Lexeme& one) { return is_word(one, words); });
  };
  const bool is_integer = has("integer integers") && !has("positive nonnegative non");
  std::erase_if(note, [](const Lexeme& lexeme) {
    return (lexeme.type == Type::word && lexeme.text == "a") ||
           is_word(lexeme,
                   "valid provided given assuming whenever that for where when with if at all any "
                   "every "
                   "each some an the is are of arbitrary "
                   "constant integration positive nonnegative natural whole real integer integers "
                   "number numbers value values");
  });
  if (note.size() == 2 && note[1].text == "a") note.pop_back();
  if (is_integer && note.size() == 1)
    note.insert(note.end(), {{Type::symbol, "in"}, {Type::name, "set Z"}});
  try {
    return Parser(std::move(note), side, doubts).answer();
  } catch (const Unreadable&) {
    throw Unreadable();
  }
}

/// Where the "=" is in "lim f(x) = 3" or "Pr(A | B) = 1/2". What stands before it is a name if it
/// holds no value of its own. The size if there is no such name.
std::size_t end_of_name(const Lexemes& lexemes) {
  int depth = 0;
  bool is_operator = false;
  for (std::size_t at = 0; at < lexemes.size(); ++at) {
    const Lexeme& lexeme = lexemes[at];
    depth += depth_change(lexeme);
    is_operator |= at == 0 && is_among(lexeme, "int lim sum prod");
    if (depth != 0) continue;
    if (lexeme.is("=")) return at > 0 ? at : lexemes.size();
    const bool is_script = at > 0 && is_among(lexemes[at - 1], "^ _");
    const bool is_value = lexeme.type == Type::number && !is_script && !is_operator;
    if (is_value || is_among(lexeme, ", or and != < > <= >= ~ in notin implies unknown") ||
        is_negation(lowered(lexeme.text)))
      break;
  }
  return lexemes.size();
}

Expr parse_value(Lexemes lexemes, Side side, Doubts& doubts) {
  const std::size_t name = end_of_name(lexemes);
  if (name == lexemes.size()) return Parser(std::move(lexemes), side, doubts).answer();
  const auto equals = lexemes.begin() + static_cast<std::ptrdiff_t>(name);
  try {
    return Parser(lexemes, side, doubts).answer();
  } catch (const Unreadable& failure) {
    if (failure.is_incomplete) throw;
  }
  Lexeme whole{Type::name, "name"};
  std::for_each(lexemes.begin(), equals,
                [&whole](const Lexeme& part) { whole.text += ' ' + part.text; });
  *lexemes.erase(lexemes.begin(), equals - 1) = std::move(whole);
  return Parser(std::move(lexemes), side, doubts).answer();
}

}  // namespace

Expr parse(std::string_view text, Side side, Doubts& doubts, Budget& budget) {
  budget.spend(1 + std::ssize(text));
  Lexemes lexemes = lex(text, doubts);
  remove_quotes(lexemes);
  name_constant(lexemes);
  open_alternatives(lexemes);
  separate_at_gaps(lexemes);
  Lexemes note = take_note(lexemes);
  Expr value = parse_value(std::move(lexemes), side, doubts);
  if (note.empty()) return value;
  try {
    return make(Kind::noted, "", {value, parse_note(std::move(note), side, doubts)});
  } catch (const Unreadable&) {
    // Whoever wrote a reference meant the value that stands before the remark.
    if (side == Side::response) throw;
    return value;
  }
}

}  // namespace rollmark::math
