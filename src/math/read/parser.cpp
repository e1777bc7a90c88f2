#include "math/read/parser.h"

#include "math/budget.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

constexpr int most_levels = 250;

/// In "5 (or 6)" and "1/3 (~ 0.33)", the brackets hide nothing.
void open_alternatives(std::vector<Lexeme>& lexemes) {
  std::vector<Lexeme> kept;
  std::vector<bool> is_dropped;
  for (std::size_t at = 0; at < lexemes.size(); ++at) {
    if (lexemes[at].is("(")) {
      const Lexeme& next = lexemes[std::min(at + 1, lexemes.size() - 1)];
      is_dropped.push_back(next.is("or") || next.is("~") || next.is("=") || next.is("mod"));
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

}  // namespace

Parser::Level::Level(Parser& parser) : parser_(parser) {
  if (++parser_.levels_ > most_levels) throw OverBudget();
}

Parser::Parser(std::vector<Lexeme> lexemes, Doubts& doubts)
    : lexemes_(std::move(lexemes)), doubts_(doubts) {
  open_alternatives(lexemes_);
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
  skip_qualifier();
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
