#include "math/find/formula.h"

#include <algorithm>
#include <span>
#include <vector>

#include "base/strings.h"
#include "math/letters.h"
#include "math/read/unicode.h"
#include "math/read/vocabulary.h"

namespace rollmark::math {
namespace {

constexpr std::size_t formula_reach = 120;

enum class Role {
  space,
  delimiter,  ///< Of math or of emphasis. Only an operator reaches across it.
  boundary,
  comma,
  sign,  ///< An operator.
  operand,
  opener,
  closer,
};

struct Token {
  Role role;
  std::string_view text;
};

Role role_of_symbol(std::string_view symbol) {
  if (is_listed(symbol, "+ - * / div ^ _ +- -+ < > <= >= != notin cup cap without over choose"))
    return Role::sign;
  if (is_listed(symbol, "( [ { \\{ langle lfloor lceil")) return Role::opener;
  if (is_listed(symbol, ") ] } \\} rangle rfloor rceil")) return Role::closer;
  if (symbol == "$") return Role::space;
  if (symbol == ",") return Role::comma;
  return is_listed(symbol, "frac binom sqrt sum prod int circ % inf |") ? Role::operand
                                                                        : Role::boundary;
}

/// The length of the braces at the start of a text, with what they hold. 0 if they do not close.
std::size_t group_size(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size() && text[0] == '{'; ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at + 1;
  }
  return 0;
}

Token command_at(std::string_view text) {
  std::string_view name = leading(text.substr(1), is_letter);
  if (name.empty()) name = text.substr(1, 1);
  const std::string_view command = text.substr(0, 1 + name.size());
  if (is_listed(name, "( ) [ ]")) return {Role::delimiter, command};
  if (name == "not") return {Role::sign, text.substr(0, text.starts_with("\\not=") ? 5 : 4)};
  if (name == "boxed" || name == "fbox") return {Role::operand, command};
  if (name == " " || is_style_command(name) || (is_layout_command(name) && !name.ends_with("quad")))
    return {Role::space, command};
  const Lexeme meaning = meaning_of_command(name);
  if (meaning.type == Lexeme::Type::symbol) return {role_of_symbol(meaning.text), command};
  if (meaning.type == Lexeme::Type::function || is_greek_letter(name))
    return {Role::operand, command};
  const std::size_t argument = group_size(text.substr(command.size()));
  if (argument == 0 && is_text_command(name)) return {Role::space, command};
  // A command that is not known, such as \cancel, may change the box that it holds.
  const bool holds_the_box = argument == 0 && char_at(text, command.size()) == '{';
  return {holds_the_box ? Role::operand : Role::boundary,
          text.substr(0, command.size() + argument)};
}

Token letters_at(std::string_view text) {
  const std::string_view run = leading(text, is_letter);
  const auto meaning = meaning_of_word(run);
  const bool is_math = meaning && (meaning->type != Lexeme::Type::symbol || meaning->is("sqrt"));
  const bool is_abbreviation = char_at(text, 1) == '.' && is_letter(char_at(text, 2));
  const bool is_variable = run.size() == 1 && !is_any_of(run[0], "aAI") && !is_abbreviation;
  return {is_math || is_variable ? Role::operand : Role::boundary, run};
}

bool ends_math(std::string_view text) {
  const std::string_view next = trimmed(text.substr(0, 5));
  return is_any_of(char_at(text, 0), "$}") || is_listed(next.substr(0, 2), "\\) \\] $$");
}

Token token_at(std::string_view text) {
  const char first = text[0];
  const char next = char_at(text, 1);
  if (first == '\\') return command_at(text);
  if (is_letter(first)) return letters_at(text);
  if (is_digit(first) || (first == '.' && is_digit(next)))
    return {Role::operand, text.substr(0, 1 + leading(text.substr(1), is_digit).size())};
  if (!is_ascii(first)) {
    const std::string plain = without_unicode_math(first_character(text));
    const bool is_math =
        !plain.empty() && is_ascii(plain[0]) && plain != "* " && !plain.starts_with(" ;");
    const Role role = !is_math          ? Role::boundary
                      : plain[0] == '^' ? Role::operand
                                        : token_at(plain).role;
    return {role, first_character(text)};
  }
  for (const std::string_view pair : {"**", "__", "->", "=>", "<=", ">=", "!="}) {
    if (!text.starts_with(pair)) continue;
    return {pair[0] == pair[1] ? Role::delimiter : role_of_symbol(pair), text.substr(0, 2)};
  }
  const std::size_t tag_end =
      first == '<' && (is_letter(next) || is_any_of(next, "/|")) ? text.find_first_of("> ") : npos;
  if (char_at(text, tag_end) == '>') return {Role::boundary, text.substr(0, tag_end + 1)};
  if (first == '!' && ends_math(text.substr(1))) return {Role::operand, text.substr(0, 1)};
  if (is_any_of(first, " \t~")) return {Role::space, text.substr(0, 1)};
  if (is_any_of(first, "$`")) return {Role::delimiter, text.substr(0, 1)};
  return {role_of_symbol(text.substr(0, 1)), text.substr(0, 1)};
}

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    // 5!=120 is a factorial.
    const bool is_factorial =
        text[0] == '!' && !tokens.empty() && is_digit(tokens.back().text.back());
    tokens.push_back(is_factorial ? Token{Role::operand, text.substr(0, 1)} : token_at(text));
    text.remove_prefix(tokens.back().text.size());
  }
  return tokens;
}

/// Walks away from a box, to the left or to the right.
class Walk {
 public:
  Walk(std::vector<Token> tokens, bool goes_left)
      : tokens_(std::move(tokens)),
        goes_left_(goes_left),
        entry_(goes_left ? Role::closer : Role::opener),
        exit_(goes_left ? Role::opener : Role::closer) {
    if (goes_left) std::ranges::reverse(tokens_);
  }

  /// The outermost token that belongs to the formula. Empty if none does.
  std::string_view edge() const { return taken_ == 0 ? "" : tokens_[taken_ - 1].text; }

  /// Takes all that is joined to the formula, up to the brackets that hold it.
  void extend() {
    for (std::size_t at = next_visible(taken_); at < tokens_.size(); at = next_visible(at)) {
      const Role role = tokens_[at].role;
      if (role == Role::sign) {
        if (stands_alone(at)) taken_ = at + 1;
        ++at;
        continue;
      }
      const std::size_t end = role == entry_ ? end_of_level(at + 1) : at;
      if ((role != Role::operand && role != entry_) || end == npos || !is_joined(at)) return;
      taken_ = at = end + 1;
    }
  }

  /// Where the brackets that hold the formula end, with nothing but math on the way.
  std::size_t end_of_level() const { return end_of_level(taken_); }
  void take_through(std::size_t at) { taken_ = at + 1; }

 private:
  std::size_t next_visible(std::size_t at) const {
    while (at < tokens_.size() && tokens_[at].role <= Role::delimiter) ++at;
    return at;
  }

  std::size_t end_of_level(std::size_t at) const {
    for (int depth = 0; at < tokens_.size(); ++at) {
      const Token& token = tokens_[at];
      const bool is_in_script = token.text == "=" && depth == 0 && at > taken_ + 1;
      if (token.role == Role::delimiter || (token.role == Role::boundary && !is_in_script)) break;
      if (token.role == entry_) ++depth;
      if (token.role == exit_ && depth-- == 0) return at;
    }
    return npos;
  }

  /// Whether an operand goes on with the formula: after an operator, or close beside it.
  bool is_joined(std::size_t at) const {
    const auto gap = std::span(tokens_).subspan(taken_, at - taken_);
    const bool follows_sign = taken_ > 0 && tokens_[taken_ - 1].role == Role::sign;
    if (follows_sign || std::ranges::count(gap, Role::sign, &Token::role) > 0) return true;
    const std::string_view text = tokens_[at].text;
    if (text == "\\boxed" || text == "\\fbox") return taken_ > 0 && gap.empty();
    if (std::ranges::count(gap, Role::delimiter, &Token::role) > 0) return text.ends_with('%');
    // Another box, a remark in brackets or an item's label is none of the formula.
    if (tokens_[at].role == entry_)
      return gap.empty() && !(goes_left_ && taken_ == 0 && text == "}" && is_box_end(at));
    return gap.empty() || !goes_left_ || text[0] == '\\' || is_digit(text[0]);
  }

  bool is_box_end(std::size_t at) const {
    const std::size_t start = end_of_level(at + 1);
    return start + 1 < tokens_.size() && tokens_[start + 1].text.find("box") != npos;
  }

  /// Whether an operator counts with no operand beyond it. A dash, a star or a quotation's mark
  /// does not, and nor does the slash of "5/hour".
  bool stands_alone(std::size_t at) const {
    const std::string_view sign = tokens_[at].text;
    const bool is_dash = sign == "-" || sign == "–";
    if (!goes_left_) return !is_dash && !is_any_of(sign[0], "*/_<>");
    const bool starts_line = next_visible(at + 1) == tokens_.size();
    const bool is_spaced = at > 0 && tokens_[at - 1].text == " ";
    const bool is_in_math = at + 1 < tokens_.size() && tokens_[at + 1].role == Role::delimiter;
    const bool is_outside = at > 1 && tokens_[at - 2].role == Role::delimiter;
    const bool ends_label = !starts_line && lowered(tokens_[next_visible(at + 1)].text) == "answer";
    if (is_dash && is_spaced && ends_label && !is_in_math) return false;
    if (is_dash || sign == ">" || sign == "+")
      return !is_spaced || is_in_math || !(starts_line || is_outside);
    return !is_any_of(sign[0], "*_");
  }

  std::vector<Token> tokens_;
  bool goes_left_;
  Role entry_;
  Role exit_;
  std::size_t taken_ = 0;
};

}  // namespace

Extent formula_around(std::string_view text, Extent box) {
  std::string_view before = text.substr(0, box.start);
  before.remove_prefix(before.size() - std::min(before.size(), formula_reach));
  before.remove_prefix(before.rfind('\n') + 1);
  const std::string_view after = text.substr(box.end, formula_reach);
  Walk left(tokens_of(before), true);
  Walk right(tokens_of(after.substr(0, after.find('\n'))), false);
  while (true) {
    left.extend();
    right.extend();
    if (left.end_of_level() == npos || right.end_of_level() == npos) break;
    left.take_through(left.end_of_level());
    right.take_through(right.end_of_level());
  }
  if (!left.edge().empty()) box.start = left.edge().data() - text.data();
  if (!right.edge().empty()) box.end = right.edge().data() + right.edge().size() - text.data();
  return box;
}

}  // namespace rollmark::math
