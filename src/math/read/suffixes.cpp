// What follows a value: its unit, or a remark in brackets.
#include "base/strings.h"
#include "math/letters.h"
#include "math/read/labels.h"
#include "math/read/parser.h"
#include "math/read/units.h"

namespace rollmark::math {
namespace {

constexpr std::size_t most_unit_lexemes = 40;

bool has_vowel(std::string_view lower) { return lower.find_first_of("aeiouy") != npos; }

bool is_ordinal_ending(std::string_view word) { return is_listed(word, "st nd rd th"); }

/// Letters that stand alone keep their order, unless they look like a product: xy, abc, mgh, nRT.
bool stands_as_word(std::string_view letters) {
  if (std::ranges::all_of(letters, is_upper)) return true;
  const bool has_full_vowel = lowered(letters).find_first_of("aeiou") != npos;
  return has_full_vowel && !(is_lower(letters[0]) && std::ranges::is_sorted(letters));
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
  const Expr total = make(Kind::sum, as_numeral, {larger->args[0], times(smaller->args[0], share)});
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
  const bool starts_item = before.type == Type::end || (before.type == Type::symbol &&
                                                        is_listed(before.text, ", or and = \\{"));
  const bool ends_item = peek(ahead + 1).type == Type::end || at_any(", or and = ~ \\}", ahead + 1);
  if (starts_item && ends_item && stands_as_word(lexeme.text)) return true;
  if (!lexeme.after_space && before.type != Type::end && !before.is("(")) return false;
  if (at_any("^ _", ahead + 1) || !has_vowel(lower)) return false;
  return is_listed(lower, "an no yes not odd the all any is of for if red dne one but") ||
         (lower.size() >= 4 && !std::ranges::is_sorted(lower));
}

/// Words in brackets, such as "(in dollars)". In a response they must be a mere label.
void Parser::skip_remark() {
  if (!at("(") || !is_word_at(1)) return;
  take();
  std::string words;
  for (int depth = 1; depth > 0;) {
    const Lexeme lexeme = take();
    if (lexeme.is("(")) ++depth;
    if (lexeme.is(")")) --depth;
    if (depth > 0) words += ' ' + lexeme.text;
  }
  if (side_ == Side::response && !is_label(trimmed(words))) throw Unreadable();
}

bool Parser::at_unit() const {
  if (at("^")) return is_ordinal_ending(peek(at_any("{", 1) ? 2 : 1).text);
  if (at("/"))
    return peek(1).type == Type::word || is_listed(peek(1).text, "hour day week month year");
  if (at("frac")) return peek(2).type == Type::word && is_unit_word(peek(2).text);
  if (peek().type == Type::word) return true;
  const std::size_t prefix = is_listed(peek().text, "k M m mu") ? 1 : 0;
  if (peek(prefix).text == "Omega" || (peek().text == "mu" && is_unit_word(peek(1).text))) {
    if (peek(1).type == Type::word) return true;
    return peek(prefix + 1).type == Type::end && doubts_.grants(Doubt::letter_is_unit);
  }
  return peek().type == Type::letters && at_unit_in_italics();
}

/// Letters such as m, L and mg are variables too, and only their place tells.
bool Parser::at_unit_in_italics() const {
  const std::string& text = peek().text;
  const std::size_t after = peek(1).is("^") ? (peek(2).is("{") ? 5 : 3) : 1;
  const bool is_factor =
      at_any("+ - ( _", after) || (at_any("/ *", after) && !peek(after + 1).is_alphabetic());
  if (is_factor || levels_ > 2 || (levels_ > 0 && !peek().after_space)) return is_word_at(0);
  if (!is_unit_word(text)) {
    const bool is_noun = text.size() > 2 && has_vowel(text) && !std::ranges::is_sorted(text);
    return is_ordinal_ending(text) || is_listed(text, "sq cu deg of") ||
           (is_noun && peek().after_space) || (text.size() > 1 && is_word_at(0));
  }
  if (text.size() > 1 && !is_listed(text, "mg Mg mL ML ml")) return true;
  if (previous(1).is("circ") || previous(2).is("circ")) return true;
  if (peek(1).is("/") && is_listed(peek(2).text, "s sec min h hr kg mol")) return true;

  const bool follows_numeral = previous(1).type == Type::number && !previous(2).is("frac") &&
                               !previous(2).is("sqrt") && !previous(2).is("/");
  const bool is_last =
      peek(after).type != Type::letters || is_word_at(after) || peek(after).text == "s";
  // 6 s^2 is no square second.
  const bool is_odd_power = after > 1 && text != "m" && peek(after).type == Type::end;
  if (!is_last || is_odd_power || peek(after).type == Type::name) return false;
  if (text.size() > 1) {
    const bool is_volume = lowered(text) == "ml" && after == 1;
    return follows_numeral && (is_volume || (peek().after_space && after == 1 &&
                                             doubts_.grants(Doubt::letter_is_unit)));
  }
  const bool follows_power_of_ten =
      previous(4).text == "10" || previous(5).text == "10" || previous(6).text == "10";
  const bool follows_amount = follows_numeral || follows_power_of_ten || side_ == Side::response;
  return follows_amount && peek().after_space && doubts_.grants(Doubt::letter_is_unit);
}

/// The unit, as `read_unit` takes it.
std::string Parser::unit_words() {
  std::string unit;
  int braces = 0;
  for (std::size_t count = 0; count < most_unit_lexemes; ++count) {
    if (peek().is_alphabetic() || peek().type == Type::name) {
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
    } else if (at("/") && peek(1).is("(") && peek(2).is_alphabetic() && peek(3).is("*") &&
               peek(5).is(")")) {
      unit += " / " + peek(2).text + " / " + peek(4).text;
      next_ += 6;
    } else if (at("'") && count > 0) {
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
      amount = make(Kind::product, as_numeral, {amount, make(Kind::number, std::string(*scale))});
    } else if (is_listed(lowered(first), "degree degrees deg")) {
      amount = make(Kind::degrees, "", {amount});
    } else if (is_listed(first, "squared cubed")) {
      amount = raised(amount, integer(first == "squared" ? 2 : 3));
    } else if (first == "factorial") {
      amount = applied("factorial", {amount});
    } else {
      if (!is_label(unit)) throw Unreadable();
      return unit.empty() ? amount : make(Kind::quantity, unit, {amount});
    }
    unit.erase(0, first.size() + 1);
  }
}

/// After "mod". The modulus of 3 mod 7 is like a unit, but 10 mod 7 is a division still to be done.
Expr Parser::residue(const Expr& amount) {
  const Expr modulus = factor();
  const auto whole = parse_number<long>(amount->text);
  const auto limit = parse_number<long>(modulus->text);
  const bool has_sign = amount->kind == Kind::negative || amount->kind == Kind::plus_minus;
  const bool is_literal = is_whole_number(has_sign ? amount->args[0] : amount);
  const bool is_angle = is_constant(amount) && contains(modulus, Kind::constant);
  if ((is_literal && !(whole && limit && *whole >= *limit)) || is_angle)
    return make(Kind::quantity, "mod " + modulus->text, {amount});
  return minus(amount, times(modulus, applied("floor", {over(amount, modulus)})));
}

Expr Parser::quantity() {
  const bool is_money = at("$") || (at("-") && peek(1).is("$"));
  Expr amount = sum();
  if (accept("choose")) amount = applied("binomial", {amount, sum()});
  if (accept("mod")) return residue(amount);
  if (peek().text == "base" || (peek().text == "in" && peek(1).text == "base")) {
    next_ += peek().text == "base" ? 1 : 2;
    if (amount->kind != Kind::number) give_up();
    return make(Kind::based, amount->text, {operand()});
  }
  if (at_unit()) amount = with_unit(amount, unit_words());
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
