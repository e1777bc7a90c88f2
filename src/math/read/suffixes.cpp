// What follows a value: its unit, a remark in brackets, or a qualifying clause.
#include "core/strings.h"
#include "math/letters.h"
#include "math/read/parser.h"
#include "math/read/units.h"

namespace rollmark::math {
namespace {

constexpr std::size_t most_unit_lexemes = 40;

bool has_vowel(std::string_view lower) { return lower.find_first_of("aeiouy") != npos; }

bool is_ordinal_ending(std::string_view word) { return is_listed(word, "st nd rd th"); }

bool is_qualifier(std::string_view word) {
  return is_listed(lowered(word), "where for with when since because if which at as");
}

bool has_same_dimension(const Expr& first, const Expr& second) {
  if (first->kind != Kind::quantity || second->kind != Kind::quantity) return false;
  const auto one = read_unit(first->text);
  const auto other = read_unit(second->text);
  return one && other && one->dimension == other->dimension && !identical(one->size, other->size);
}

/// 2 hours and 30 minutes, in hours.
Expr combined(const Expr& larger, const Expr& smaller) {
  const Expr share =
      over(read_unit(smaller->text).value().size, read_unit(larger->text).value().size);
  const Expr total = make(Kind::sum, "", {larger->args[0], times(smaller->args[0], share)});
  return make(Kind::quantity, larger->text, {total});
}

}  // namespace

/// Whether letters are a word, and not a product of variables as "xy" and "abcd" are.
bool Parser::is_word_at(std::size_t ahead) const {
  const Lexeme& lexeme = peek(ahead);
  if (!lexeme.is_alphabetic()) return false;
  const std::string lower = lowered(lexeme.text);
  if (lower.size() == 1)
    return is_any_of(lower[0], "ai") && peek(ahead + 1).text.size() > 3 &&
           peek(ahead + 1).is_alphabetic() && peek(ahead + 1).after_space;
  if (lexeme.type == Type::word) return true;
  const Lexeme& before = ahead == 0 ? previous(1) : peek(ahead - 1);
  const bool starts_item = before.type == Type::end || before.is(",") || before.is("or");
  const bool ends_item = peek(ahead + 1).type == Type::end || at_any(", or and = ~", ahead + 1);
  if (starts_item && ends_item && lower != lexeme.text) return true;
  if (!lexeme.after_space && before.type != Type::end && !before.is("(")) return false;
  if (at_any("^ _", ahead + 1) || !has_vowel(lower)) return false;
  return is_listed(lower, "an no yes not odd the all any is of for if red dne one but") ||
         (lower.size() >= 4 && !std::ranges::is_sorted(lower));
}

bool Parser::at_qualifier() const { return peek().is_alphabetic() && is_qualifier(peek().text); }

/// Drops "for all n" and "when x = 2", unless they hold a second case or a second guess.
void Parser::skip_qualifier() {
  if (!at_qualifier()) return;
  take();
  while (peek().type != Type::end) {
    if (at("or") || is_listed(lowered(take().text), "if for when otherwise else"))
      throw Unreadable();
  }
}

void Parser::skip_remark() {
  if (!at("(") || !is_word_at(1)) return;
  take();
  for (int depth = 1; depth > 0; take()) {
    if (at("(")) ++depth;
    if (at(")")) --depth;
  }
}

bool Parser::at_unit() const {
  if (at("^")) return is_ordinal_ending(peek(at_any("{", 1) ? 2 : 1).text);
  if (at("/"))
    return peek(1).type == Type::word || is_listed(peek(1).text, "hour day week month year");
  if (at("frac")) return peek(2).type == Type::word && is_unit_word(peek(2).text);
  if (peek().type == Type::name)
    return is_listed(peek().text, "Omega mu") && peek(1).type == Type::word;
  if (peek().type != Type::letters) return peek().type == Type::word;

  const std::string& text = peek().text;
  const std::size_t after = peek(1).is("^") ? 3 : 1;
  const bool is_factor =
      at_any("+ - ( _", after) || (at_any("/ *", after) && !peek(after + 1).is_alphabetic());
  if (is_factor || levels_ > 2 || (levels_ > 0 && !peek().after_space)) return is_word_at(0);
  if (text.size() > 1) {
    const bool is_noun = text.size() > 2 && has_vowel(text) && !std::ranges::is_sorted(text);
    return is_unit_word(text) || is_ordinal_ending(text) || is_listed(text, "sq cu deg of") ||
           (is_noun && peek().after_space) || is_word_at(0);
  }
  if (!is_unit_word(text)) return false;
  const bool follows_degrees = previous(1).is("circ") || previous(2).is("circ");
  if (follows_degrees || (peek(1).is("/") && is_unit_word(peek(2).text))) return true;
  return peek().after_space && doubts_.grants(Doubt::letter_is_unit);
}

/// The unit, as `read_unit` takes it.
std::string Parser::unit_words() {
  std::string unit;
  int braces = 0;
  for (std::size_t count = 0; count < most_unit_lexemes; ++count) {
    if (peek().is_alphabetic() || peek().type == Type::name) {
      if (at_qualifier()) break;
      unit += ' ' + take().text;
    } else if (accept("^")) {
      const bool is_braced = accept("{");
      unit += accept("-") ? " ^-" : " ^";
      unit += take().text;
      if (is_braced) expect("}");
    } else if (at("}") && braces > 0) {
      --braces;
      take();
      if (at("{")) unit += " /";
    } else if (at("{") && previous(1).type == Type::symbol) {
      ++braces;
      take();
    } else if (at_any("/ * - . frac") && peek(1).type != Type::number) {
      if (take().is("/")) unit += " /";
    } else {
      break;
    }
  }
  return std::string(trimmed(unit));
}

Expr Parser::with_unit(Expr amount, std::string unit) {
  while (true) {
    const std::string first(split(unit, ' ').front());
    if (const auto scale = scale_of(first)) {
      amount = times(amount, make(Kind::number, std::string(*scale)));
    } else if (is_listed(lowered(first), "degree degrees deg")) {
      amount = make(Kind::degrees, "", {amount});
    } else if (is_listed(first, "squared cubed")) {
      amount = raised(amount, integer(first == "squared" ? 2 : 3));
    } else if (first == "factorial") {
      amount = applied("factorial", {amount});
    } else {
      return unit.empty() ? amount : make(Kind::quantity, unit, {amount});
    }
    unit.erase(0, first.size() + 1);
  }
}

Expr Parser::quantity() {
  const bool is_money = at("$") || (at("-") && peek(1).is("$"));
  Expr amount = sum();
  if (accept("choose")) amount = applied("binomial", {amount, sum()});
  if (accept("mod")) {
    const Expr modulus = factor();
    return make(Kind::quantity, "mod " + modulus->text, {amount});
  }
  if (peek().text == "base" || (peek().text == "in" && peek(1).text == "base")) {
    next_ += peek().text == "base" ? 1 : 2;
    if (amount->kind != Kind::number) give_up();
    return make(Kind::based, amount->text, {operand()});
  }
  if (at_unit() && !at_qualifier()) amount = with_unit(amount, unit_words());
  if (accept("$") || (is_money && amount->kind != Kind::quantity)) {
    return make(Kind::quantity, "dollar", {amount});
  }

  // A smaller unit may follow: 5 feet 3 inches.
  const std::size_t link = at("and") ? 1 : 0;
  while (amount->kind == Kind::quantity && peek(link).type == Type::number) {
    const Expr number = make(Kind::number, peek(link).text);
    const Expr smaller = make(Kind::quantity, peek(link + 1).text, {number});
    if (!has_same_dimension(amount, smaller)) break;
    next_ += link + 2;
    amount = combined(amount, smaller);
  }
  return amount;
}

}  // namespace rollmark::math
