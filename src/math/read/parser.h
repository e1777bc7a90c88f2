// A recursive-descent parser. structure.cpp has its lists and relations, arithmetic.cpp its
// operators, operands.cpp its atoms and functions, and suffixes.cpp what follows a value.
#pragma once

#include <string_view>
#include <vector>

#include "math/expr.h"
#include "math/read/lexeme.h"

namespace rollmark::math {

class Parser {
 public:
  Parser(std::vector<Lexeme> lexemes, Side side, Doubts& doubts);

  /// Reads all the lexemes as one list or item. Throws Unreadable or OverBudget.
  Expr answer();

 private:
  using Type = Lexeme::Type;

  /// Bounds the recursion while it lives.
  class Level {
   public:
    explicit Level(Parser& parser);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --parser_.levels_; }

   private:
    Parser& parser_;
  };

  const Lexeme& peek(std::size_t ahead = 0) const;
  const Lexeme& previous(std::size_t back) const;
  bool at(std::string_view symbol) const { return peek().is(symbol); }
  bool at_any(std::string_view symbols, std::size_t ahead = 0) const;
  Lexeme take();
  bool accept(std::string_view symbol);
  void expect(std::string_view symbol);
  [[noreturn]] void give_up() const;
  /// Takes the first character of a run of digits or letters, and leaves the rest.
  std::string take_character();

  // structure.cpp
  Expr list();
  std::vector<Expr> items();
  bool take_separator(bool& has_or);
  Expr item();
  Expr choice();
  bool at_choice_suffix() const;
  Expr relation();
  Expr set_operations();
  Expr ratio();
  Expr bracketed();
  Expr set();
  Expr matrix();
  Expr cases();

  // arithmetic.cpp
  Expr sum();
  Expr signed_term();
  Expr term();
  Expr signed_factor();
  Expr factor();
  Expr angle(Expr degrees);
  Expr exponent();
  bool at_implied_factor() const;

  // operands.cpp
  Expr operand();
  Expr selection();
  Expr symbol_operand();
  Expr number();
  Expr mixed_number(const Expr& whole);
  Expr variable();
  Expr number_set(const std::string& name);
  std::string subscript();
  Expr words();
  Expr group();
  Expr argument();
  Expr enclosed(std::string function, std::string_view closer);
  Expr root();
  Expr function();
  std::vector<Expr> function_arguments();
  Expr series(std::string name);

  // suffixes.cpp
  bool is_word_at(std::size_t ahead) const;
  void skip_remark();
  bool at_unit() const;
  bool at_unit_in_italics() const;
  std::string unit_words();
  Expr residue(const Expr& amount);
  Expr quantity();
  Expr with_unit(Expr amount, std::string unit);

  std::vector<Lexeme> lexemes_;
  Side side_;
  Doubts& doubts_;
  std::size_t next_ = 0;
  int levels_ = 0;
  /// Inside |...|, where a bar closes.
  bool in_bars_ = false;
};

}  // namespace rollmark::math
