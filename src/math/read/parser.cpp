#include "math/read/parser.h"

#include "math/budget.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

constexpr int most_levels = 250;

}  // namespace

Parser::Level::Level(Parser& parser) : parser_(parser) {
  if (++parser_.levels_ > most_levels) throw OverBudget();
}

Parser::Parser(std::vector<Lexeme> lexemes, Side side, Doubts& doubts)
    : lexemes_(std::move(lexemes)), side_(side), doubts_(doubts) {
  lexemes_.emplace_back();
}

Expr Parser::answer() {
  if (at("~") || at("=")) take();
  // The name of a line or a plane, before its equation.
  const bool is_named =
      peek().type == Type::name || (peek().type == Type::letters && is_lower(peek().text[0]));
  const auto is_equals = [](const Lexeme& lexeme) { return lexeme.is("="); };
  const bool is_ratio =
      std::ranges::count_if(lexemes_, [](const Lexeme& lexeme) { return lexeme.is(":"); }) > 1;
  if (is_named && peek(1).is(":") && !is_ratio && std::ranges::any_of(lexemes_, is_equals))
    next_ += 2;
  Expr result = list();
  while (side_ == Side::response && accept("implies"))
    result = make(Kind::noted, as_premise, {list(), result});
  if (peek().type != Type::end) give_up();
  return result;
}

const Lexeme& Parser::peek(std::size_t ahead) const {
  return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
}

const Lexeme& Parser::previous(std::size_t back) const {
  return back > next_ ? lexemes_.back() : lexemes_[next_ - back];
}

bool Parser::at_any(std::string_view symbols, std::size_t ahead) const {
  return peek(ahead).type == Type::symbol && is_listed(peek(ahead).text, symbols);
}

Lexeme Parser::take() {
  if (peek().type == Type::end) give_up();
  return lexemes_[next_++];
}

bool Parser::accept(std::string_view symbol) {
  if (!at(symbol)) return false;
  ++next_;
  return true;
}

void Parser::expect(std::string_view symbol) {
  if (!accept(symbol)) give_up();
}

void Parser::give_up() const { throw Unreadable(peek().type == Type::end || at("}")); }

std::string Parser::take_character() {
  Lexeme& run = lexemes_[next_];
  if (run.text.size() <= 1) return take().text;
  std::string first = run.text.substr(0, 1);
  run.text.erase(0, 1);
  run.after_space = false;
  return first;
}

}  // namespace rollmark::math
