// The parser's atoms: numbers, variables, words, fractions, roots and functions.
#include "base/strings.h"
#include "math/letters.h"
#include "math/read/parser.h"

namespace rollmark::math {
namespace {

Expr named(const std::string& name) {
  return make(is_listed(name, "pi e i") ? Kind::constant : Kind::variable, name);
}

bool is_integer_operand(const Lexeme& lexeme) {
  return lexeme.type == Lexeme::Type::number && is_digits(lexeme.text);
}

bool is_below(const std::string& first, const std::string& second) {
  return std::pair(first.size(), first) < std::pair(second.size(), second);
}

/// Phrases that have a sign of their own.
Expr meaning_of_phrase(const std::string& phrase) {
  const std::string key = replaced(phrase, " ", "_");
  if (is_listed(key,
                "none no_solution no_solutions no_real_solution no_real_solutions "
                "no_real_roots empty_set the_empty_set there_is_no_solution "
                "there_are_no_solutions there_are_no_real_solutions 无解")) {
    return make(Kind::set, "");
  }
  if (is_listed(key, "half a_half")) return over(integer(1), integer(2));
  if (key == "a_dozen") return integer(12);
  return key == "dne" ? make(Kind::word, "does not exist") : nullptr;
}

}  // namespace

Expr Parser::operand() {
  if (Expr count = selection()) return count;
  switch (peek().type) {
    case Type::number:
      return number();
    case Type::letters:
    case Type::word:
      return is_word_at(0) ? words() : variable();
    case Type::name:
      return variable();
    case Type::function:
      return function();
    default:
      return symbol_operand();
  }
}

/// Combinations and permutations, as C_9^4, {}^9C_4, {}_9P_4 or 9C4. Null for anything else.
Expr Parser::selection() {
  const auto is_kind = [this](std::size_t ahead) {
    return peek(ahead).is_alphabetic() && is_listed(peek(ahead).text, "C P");
  };
  const auto script_size = [this](std::size_t ahead) { return peek(ahead).is("{") ? 3 : 1; };
  std::string kind;
  Expr first;
  const auto script = [this](std::size_t ahead) {
    return parse_number<int>(peek(peek(ahead).is("{") ? ahead + 1 : ahead).text).value_or(0);
  };
  // P_1^2 is a variable squared.
  const std::size_t caret = 2 + script_size(2);
  if (is_kind(0) && peek(1).is("_") && peek(caret).is("^") && script(2) > 2 &&
      script(caret + 1) > 0 && script(caret + 1) <= script(2)) {
    kind = take().text;
    take();
    first = at("{") ? group() : make(Kind::number, take().text);
  } else if (at_any("^ _") && is_kind(1 + script_size(1))) {
    take();
    first = exponent();
    kind = take().text;
  } else if (is_integer_operand(peek()) && is_kind(1) && is_integer_operand(peek(2))) {
    first = make(Kind::number, take().text);
    kind = take().text;
  } else {
    return nullptr;
  }
  if (at_any("^ _")) take();
  const Expr second = exponent();
  const Expr count = applied("binomial", {first, second});
  return kind == "C" ? count : times(count, applied("factorial", {second}));
}

Expr Parser::symbol_operand() {
  if (at("(") && is_integer_operand(peek(1)) && peek(2).is(")") && peek(3).is("_")) {
    const std::string digits = peek(1).text;
    next_ += 4;
    return make(Kind::based, digits, {exponent()});
  }
  if (at_any("( [ ] langle")) return bracketed();
  if (at("\\{")) return set();
  if (at("{")) return group();
  if (at_any("sum prod")) return series(take().text);
  if (at_any("frac binom")) {
    const bool is_fraction = take().is("frac");
    const Expr upper = argument();
    return is_fraction ? over(upper, argument()) : applied("binomial", {upper, argument()});
  }
  if (accept("$")) return signed_factor();
  if (accept("sqrt")) return root();
  if (accept("|")) return enclosed("abs", "|");
  if (accept("lfloor")) return enclosed("floor", "rfloor");
  if (accept("lceil")) return enclosed("ceil", "rceil");
  if (accept("begin")) return matrix();
  if (accept("cases")) return cases();
  if (accept("inf")) return make(Kind::infinity, "");
  if (accept("empty")) return make(Kind::set, "");
  if (accept("...")) return make(Kind::word, "...");
  give_up();
}

Expr Parser::number() {
  const Expr digits = make(Kind::number, take().text);
  if (accept("_")) {
    const bool is_named = at("{") && peek(1).text == "base";
    if (is_named) next_ += 2;
    const Expr base = is_named ? operand() : exponent();
    if (is_named) expect("}");
    return make(Kind::based, digits->text, {base});
  }
  // Other digits than these need a base.
  if (std::ranges::any_of(digits->text, is_letter)) give_up();
  if (at_any("e+ e-")) {
    const bool is_negative = take().is("e-");
    const Expr power = make(Kind::number, take().text);
    const Expr scale = raised(integer(10), is_negative ? negated(power) : power);
    return make(Kind::product, as_numeral, {digits, scale});
  }
  return is_whole_number(digits) ? mixed_number(digits) : digits;
}

/// A whole number and a proper fraction, as 3 1/2 or 3\frac12, are their sum.
Expr Parser::mixed_number(const Expr& whole) {
  if (is_integer_operand(peek()) && peek(1).is("/") && is_integer_operand(peek(2))) {
    const Expr numerator = make(Kind::number, take().text);
    take();
    return make(Kind::sum, as_numeral, {whole, over(numerator, make(Kind::number, take().text))});
  }
  const bool is_braced = peek(1).is("{") && is_integer_operand(peek(2)) && peek(3).is("}");
  if (!at("frac") || !(is_braced || is_integer_operand(peek(1)))) return whole;
  take();
  const Expr numerator = argument();
  const Expr denominator = argument();
  const Expr fraction = over(numerator, denominator);
  const bool is_proper =
      is_whole_number(denominator) && is_below(numerator->text, denominator->text);
  return is_proper ? make(Kind::sum, as_numeral, {whole, fraction}) : times(whole, fraction);
}

/// Also f(x) and I(0), but not n(n + 1), which is a product.
Expr Parser::variable() {
  std::string name = peek().type == Type::name ? take().text : take_character();
  if (name.starts_with("set ")) return number_set(name);
  if (is_listed(name, "angle triangle") && peek().is_alphabetic()) name += ' ' + take().text;
  while (at_any("_ '")) name += take().is("_") ? '_' + subscript() : "'";
  if (is_listed(name, "I j") && doubts_.grants(Doubt::letter_is_imaginary)) name = "i";
  const bool is_inverse = is_listed(name, "f g h") && at("^") && peek(1).is("{") &&
                          peek(2).is("-") && peek(3).text == "1" && peek(5).is("(");
  if (is_inverse) {
    next_ += 5;
    return make(Kind::call, name + " inverse", function_arguments());
  }
  Expr plain = named(name);
  if (!at("(") || plain->kind == Kind::constant) return plain;

  const std::size_t sign = peek(1).is("-") ? 1 : 0;
  const bool is_atom = peek(1 + sign).type != Type::letters || peek(1 + sign).text.size() == 1;
  if (name != "f" && !(is_atom && at_any(") ,", 2 + sign))) return plain;
  if (name == "U" && peek(2 + sign).is(",")) give_up();
  std::vector<Expr> args = function_arguments();
  if (name == "C" && args.size() == 2) return applied("binomial", std::move(args));
  return make(Kind::call, name, std::move(args));
}

/// The reals or the integers, and their parts: R^+, R^* and Z_{>0}.
Expr Parser::number_set(const std::string& name) {
  std::string part;
  while (at_any("^ _")) {
    take();
    part += subscript();
  }
  const bool is_positive = is_listed(part, "+ >0 +* *+");
  if (name != "set R") {
    const bool counts_from_one =
        is_listed(name.substr(4), "Z N") && (is_positive || name + part == "set N*");
    return make(Kind::variable, counts_from_one ? "set Z+" : name + part);
  }
  const Expr infinity = make(Kind::infinity, "");
  if (is_positive) return make(Kind::bracket, "()", {integer(0), infinity});
  if (is_listed(part, ">=0 0+ +0")) return make(Kind::bracket, "[)", {integer(0), infinity});
  if (is_listed(part, "- <0")) return make(Kind::bracket, "()", {negated(infinity), integer(0)});
  if (is_listed(part, "<=0 0- -0"))
    return make(Kind::bracket, "(]", {negated(infinity), integer(0)});
  if (!is_listed(part, "* !=0")) return make(Kind::variable, name + part);
  return make(Kind::difference, "", {named(name), make(Kind::set, "", {integer(0)})});
}

std::string Parser::subscript() {
  if (!accept("{")) {
    const bool is_whole = peek().type != Type::letters || is_word_at(0);
    return is_whole ? take().text : take_character();
  }
  std::string text;
  for (int depth = 1;;) {
    if (at("{")) ++depth;
    if (at("}") && --depth == 0) break;
    text += take().text;
  }
  take();
  return text;
}

Expr Parser::words() {
  std::string phrase = lowered(take().text);
  while (peek().is_alphabetic() || (at_any("- '") && !peek().after_space && is_word_at(1))) {
    if (!peek().is_alphabetic()) take();
    phrase += ' ' + lowered(take().text);
  }
  if (Expr meaning = meaning_of_phrase(phrase)) return meaning;
  for (const std::string_view article : {"a ", "an ", "the "}) {
    if (phrase.starts_with(article)) phrase.erase(0, article.size());
  }
  return make(Kind::word, phrase);
}

/// Braces with commas in them are a set whose backslashes were left out.
Expr Parser::group() {
  expect("{");
  std::vector<Expr> inside = items();
  if (accept("over")) inside = {over(inside[0], sum())};
  expect("}");
  return inside.size() == 1 ? inside[0] : make(Kind::set, "", std::move(inside));
}

/// As TeX reads one: \frac12 has two.
Expr Parser::argument() {
  const Level level(*this);
  if (is_integer_operand(peek())) return make(Kind::number, take_character());
  return peek().type == Type::letters ? named(take_character()) : operand();
}

Expr Parser::enclosed(std::string function, std::string_view closer) {
  const bool outer_bars = std::exchange(in_bars_, closer == "|");
  const Expr inside = sum();
  in_bars_ = outer_bars;
  expect(closer);
  return applied(std::move(function), {inside});
}

Expr Parser::root() {
  Expr index = integer(2);
  if (accept("[")) {
    index = sum();
    expect("]");
    // Wolfram's Sqrt[2].
    const bool has_radicand =
        peek().type != Type::end && (peek().type != Type::symbol || at_any("{ ( frac sqrt"));
    if (!has_radicand) return raised(index, make(Kind::reciprocal, "", {integer(2)}));
  }
  const bool is_negative = accept("-");
  const Expr radicand = peek().type == Type::number ? make(Kind::number, take().text) : argument();
  return raised(is_negative ? negated(radicand) : radicand, make(Kind::reciprocal, "", {index}));
}

Expr Parser::function() {
  std::string name = take().text;
  Expr base;
  Expr power;
  if (name == "log" && is_integer_operand(peek()) && !peek().after_space && peek(1).is("(")) {
    base = make(Kind::number, take().text);
  }
  while (at_any("_ ^")) {
    Expr& script = take().is("_") ? base : power;
    // In \log_28 the second digit is the argument.
    const bool runs_on =
        is_integer_operand(peek()) && (peek(1).type == Type::end || at_any(", + - }", 1));
    script = runs_on ? argument() : exponent();
  }
  if (power && identical(power, integer(-1)) && is_listed(name, "sin cos tan cot")) {
    name = "arc" + name;
    power = nullptr;
  }
  if (base && name != "log") give_up();
  if (name == "lg" || (name == "log" && !base)) {
    base = name == "log" && doubts_.grants(Doubt::log_is_natural) ? named("e") : integer(10);
  }

  std::vector<Expr> args = function_arguments();
  if (name == "rational" && args.size() == 2) return over(args[0], args[1]);
  if (name == "matrix") return args[0];
  Expr result;
  if (base) {
    result = over(applied("ln", {args[0]}), applied("ln", {args.size() == 2 ? args[1] : base}));
  } else {
    const bool is_accent = is_listed(name, "overline hat tilde dot ddot");
    result = make(is_accent ? Kind::call : Kind::function, name, std::move(args));
  }
  return power ? raised(result, power) : result;
}

/// With no brackets, the argument runs up to the next operator or function: \sin 2t \cos t.
std::vector<Expr> Parser::function_arguments() {
  if (at("{")) return {group()};
  if (at_any("( [ \\{")) {
    take();
    std::vector<Expr> args = items();
    if (!at_any(") ] \\}")) give_up();
    take();
    return args;
  }
  std::vector<Expr> factors{signed_factor()};
  while (at_implied_factor() && peek().type != Type::function && !at("(")) {
    factors.push_back(factor());
  }
  return {factors.size() == 1 ? factors[0] : make(Kind::product, "", std::move(factors))};
}

Expr Parser::series(std::string name) {
  expect("_");
  const Expr start = group();
  if (start->kind != Kind::relation || start->text != "=") give_up();
  expect("^");
  const Expr last = exponent();
  // The index may be i or e, which are constants elsewhere.
  const Expr index = make(Kind::variable, start->args[0]->text);
  const Expr body = rewritten(term(), [&](const Expr& node) {
    return node->kind == Kind::constant && node->text == index->text ? index : nullptr;
  });
  return make(Kind::series, std::move(name), {index, start->args[1], last, body});
}

}  // namespace rollmark::math
