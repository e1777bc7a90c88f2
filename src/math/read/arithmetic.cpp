// The parser's operators, from the loosest to the tightest.
#include "math/letters.h"
#include "math/read/parser.h"

namespace rollmark::math {
namespace {

/// A matrix with a factor in front of it is the matrix of the products.
Expr product_node(std::vector<Expr> factors) {
  if (factors.size() == 1) return factors[0];
  if (factors.back()->kind != Kind::matrix) return make(Kind::product, "", std::move(factors));
  const Expr matrix = factors.back();
  factors.pop_back();
  const Expr scale = make(Kind::product, "", std::move(factors));
  std::vector<Expr> cells;
  for (const Expr& cell : matrix->args) cells.push_back(times(scale, cell));
  return make(Kind::matrix, matrix->text, std::move(cells));
}

Expr transposed(const Expr& operand) {
  if (operand->kind != Kind::matrix) return operand;
  const std::size_t columns = std::stoul(operand->text);
  std::vector<Expr> cells;
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t at = column; at < operand->args.size(); at += columns) {
      cells.push_back(operand->args[at]);
    }
  }
  return make(Kind::matrix, std::to_string(operand->args.size() / columns), std::move(cells));
}

Expr power_of(const Expr& base, const Expr& exponent) {
  const bool is_array = base->kind == Kind::matrix || base->kind == Kind::bracket;
  if (is_array && is_listed(exponent->text, "T top")) return transposed(base);
  return raised(base, exponent);
}

}  // namespace

Expr Parser::sum() {
  std::vector<Expr> terms{signed_term()};
  if (terms[0]->text == "set R" && at("-") && at_any("\\{ { ( [", 1)) {
    take();
    return make(Kind::difference, "", {terms[0], at("{") ? set() : operand()});
  }
  while (at_any("+ - +- -+")) terms.push_back(signed_term());
  return terms.size() == 1 ? terms[0] : make(Kind::sum, "", std::move(terms));
}

Expr Parser::signed_term() {
  if (!at_any("+ - +- -+")) return term();
  const Level level(*this);
  const Lexeme sign = take();
  Expr rest = signed_term();
  if (sign.is("+")) return rest;
  if (!sign.is("-")) return make(Kind::plus_minus, sign.text, {rest});
  return rest->kind == Kind::matrix ? product_node({integer(-1), rest}) : negated(rest);
}

Expr Parser::term() {
  std::vector<Expr> factors{factor()};
  // In "2 mg" the letters are a unit, but in "2x mg" they are two more variables.
  bool is_numeric = variables_of(factors[0]).empty();
  while (true) {
    if (accept("%")) {
      factors = {make(Kind::percent, "", {product_node(std::move(factors))})};
      continue;
    }
    if ((is_numeric || peek().type == Type::word) && at_unit()) break;
    const bool is_cross = is_numeric && peek().text == "x" && peek(1).type == Type::number;
    if (at("*") || is_cross) {
      take();
      factors.push_back(signed_factor());
    } else if (at_any("/ div")) {
      const std::string sign = take().is("div") ? as_division : "";
      factors.push_back(make(Kind::reciprocal, sign, {signed_factor()}));
    } else if (at_implied_factor()) {
      if (factors.back()->kind == Kind::word) give_up();
      factors.push_back(factor());
    } else {
      break;
    }
    is_numeric = is_numeric && variables_of(factors.back()).empty();
  }
  return product_node(std::move(factors));
}

bool Parser::at_implied_factor() const {
  switch (peek().type) {
    case Type::number:
      // "2 3" is no product, and neither is "x 3". But "(2)3" and "2^2 3" are.
      return previous(1).type == Type::symbol || previous(2).is("^");
    case Type::letters:
      return !is_word_at(0) && !(peek().text == "U" && is_listed(previous(1).text, ") ] \\}"));
    case Type::word:
      return peek().text.size() == 1;
    case Type::name:
    case Type::function:
      return true;
    case Type::symbol:
      if (at("(")) return (!is_word_at(1) || !peek().after_space) && !at_choice_suffix();
      if (at("[")) return !at_any(", cup or", 1) && peek(1).type != Type::end;
      return at_any("{ frac binom sqrt lfloor lceil sum prod begin") || (at("|") && !in_bars_);
    case Type::end:
      break;
  }
  return false;
}

Expr Parser::signed_factor() {
  if (accept("-")) return negated(factor());
  accept("+");
  return factor();
}

Expr Parser::factor() {
  const Level level(*this);
  Expr result = operand();
  while (true) {
    if (accept("circ")) {
      result = angle(result);
    } else if (accept("!")) {
      result = applied(accept("!") ? "double factorial" : "factorial", {result});
    } else if (at("^") && (peek(1).is("circ") || peek(2).is("circ"))) {
      take();
      const bool is_braced = accept("{");
      expect("circ");
      if (is_braced) expect("}");
      result = angle(result);
    } else if (at("^") && !at_unit()) {
      take();
      result = power_of(result, exponent());
    } else {
      return result;
    }
  }
}

/// After the degree sign, which minutes and seconds may follow.
Expr Parser::angle(Expr degrees) {
  for (const long parts : {60, 3600}) {
    if (peek().type != Type::number || !peek(1).is("'")) break;
    const Expr part = over(make(Kind::number, take().text), integer(parts));
    degrees = make(Kind::sum, as_numeral, {degrees, part});
    while (accept("'")) {
    }
  }
  return make(Kind::degrees, "", {std::move(degrees)});
}

/// Plain text has no braces: 2^10 is 1024, and 2^3^2 is 2^9.
Expr Parser::exponent() {
  if (accept("-")) return negated(factor());
  if (at("{")) return group();
  const Level level(*this);
  const Expr base = peek().type == Type::number ? make(Kind::number, take().text) : argument();
  const bool goes_on = at("^") && !peek(1).is("circ");
  return goes_on && accept("^") ? raised(base, exponent()) : base;
}

}  // namespace rollmark::math
