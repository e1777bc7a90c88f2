// The parser's outer rules: lists, choices, relations, sets, tuples and matrices.
#include <unordered_map>

#include "math/letters.h"
#include "math/read/parser.h"

namespace rollmark::math {
namespace {

char relation_written_as(const Lexeme& lexeme) {
  static const std::unordered_map<std::string_view, char> relations{
      {"=", Relation::equal},     {"~", Relation::about},    {"!=", Relation::unequal},
      {"<", Relation::less},      {"<=", Relation::at_most}, {">", Relation::greater},
      {">=", Relation::at_least}, {"in", Relation::element}, {"notin", Relation::element}};
  if (lexeme.type != Lexeme::Type::symbol) return '\0';
  const auto found = relations.find(lexeme.text);
  return found == relations.end() ? '\0' : found->second;
}

/// As x < 1.
bool is_bound(const Expr& expr) {
  return expr->kind == Kind::relation && expr->args.size() == 2 && !is_any_of(expr->text[0], "=~e");
}

bool is_choice_letter(const Lexeme& lexeme) {
  return lexeme.is_alphabetic() && lexeme.text.size() == 1 &&
         is_any_of(lexeme.text[0], "ABCDEFGHIJabcde");
}

}  // namespace

Expr Parser::list() {
  std::vector<Expr> found{item()};
  bool has_or = false;
  const bool has_and = at("and") && side_ == Side::response;
  while (take_separator(has_or)) found.push_back(item());
  if (found.size() == 1) return found[0];
  if (has_and && !has_or && found.size() == 2 && std::ranges::all_of(found, is_bound))
    return make(Kind::list, "and", std::move(found));
  return make(Kind::list, has_or ? "or" : ",", std::move(found));
}

bool Parser::take_separator(bool& has_or) {
  const std::size_t start = next_;
  // Aligned lines are a list, unless a line goes on with its "=".
  while (at_any(", and or row &")) has_or |= take().is("or");
  return next_ != start && peek().type != Type::end;
}

std::vector<Expr> Parser::items() {
  const bool outer_bars = std::exchange(in_bars_, false);
  const Expr inside = list();
  in_bars_ = outer_bars;
  const bool is_plain_list = inside->kind == Kind::list && inside->text == ",";
  return is_plain_list ? inside->args : std::vector{inside};
}

Expr Parser::item() {
  Expr result = choice();
  if (!result) result = relation();
  if (result->kind != Kind::choice && at_choice_suffix()) {
    result = make(Kind::choice, peek(1).text, {result});
    next_ += 3;
  }
  skip_remark();
  return result;
}

/// The (B) of "12 (B)".
bool Parser::at_choice_suffix() const {
  return at("(") && is_choice_letter(peek(1)) && is_upper(peek(1).text[0]) && peek(2).is(")") &&
         (peek().after_space || peek(1).type == Type::word);
}

/// "(B)", "B)" or "B.", with or without the option's content. Null for anything else.
Expr Parser::choice() {
  const std::size_t opened = at("(") ? 1 : 0;
  if (levels_ > 0 || !is_choice_letter(peek(opened))) return nullptr;
  const std::string letter = peek(opened).text;
  const bool is_closed = peek(opened + 1).is(")");
  const bool is_dotted = opened == 0 && at_any(". :", 1) && peek(2).after_space;
  if (!is_closed && !(is_dotted && is_upper(letter[0]) && !is_choice_letter(peek(2))))
    return nullptr;
  if (at_any("^ _ * / = +", opened + 2)) return nullptr;
  next_ += opened + 2;
  if (at_any(": .")) take();

  const std::string capital(1, is_upper(letter[0]) ? letter[0] : char(letter[0] - 'a' + 'A'));
  if (peek().type == Type::end || at_any(", and or")) return make(Kind::choice, capital);
  const Level level(*this);
  if (at("(") && is_choice_letter(peek(1)) && peek(2).is(")")) give_up();
  return make(Kind::choice, capital, {relation()});
}

Expr Parser::relation() {
  std::vector<Expr> sides{set_operations()};
  std::string relations;
  while (true) {
    if (at("row") && relation_written_as(peek(1)) != '\0') take();
    const bool is_label = at(":") && sides.back()->kind == Kind::word;
    const char found = is_label ? Relation::equal : relation_written_as(peek());
    if (found == '\0') break;
    const bool excludes = take().is("notin");
    relations += found;
    sides.push_back(set_operations());
    if (excludes)
      sides.back() = make(Kind::difference, "", {make(Kind::variable, "set R"), sides.back()});
  }
  return relations.empty() ? sides[0] : make(Kind::relation, relations, std::move(sides));
}

Expr Parser::set_operations() {
  const auto at_plain_union = [this] {
    return peek().text == "U" && (at_any("( [ \\{", 1) || peek(1).is("]"));
  };
  Expr result = ratio();
  while (at_any("cup cap without") || at_plain_union()) {
    const Lexeme operation = take();
    Kind kind = Kind::set_union;
    if (operation.is("cap")) kind = Kind::intersection;
    if (operation.is("without")) kind = Kind::difference;
    result = make(kind, "", {result, ratio()});
  }
  return result;
}

Expr Parser::ratio() {
  std::vector<Expr> parts{quantity()};
  while (parts[0]->kind != Kind::word && accept(":")) parts.push_back(quantity());
  if (parts.size() == 1) return parts[0];
  // A unit after the last part, such as PM, belongs to the whole.
  const Expr last = parts.back();
  if (last->kind != Kind::quantity || parts[0]->kind == Kind::quantity) {
    return make(Kind::ratio, "", std::move(parts));
  }
  parts.back() = last->args[0];
  return make(Kind::quantity, last->text, {make(Kind::ratio, "", std::move(parts))});
}

/// A tuple, an interval (also as ]0, 1[), or brackets that only group.
Expr Parser::bracketed() {
  const Lexeme opener = take();
  std::vector<Expr> inside = items();
  if (opener.is("langle") ? !at("rangle") : !at_any(") ] [")) give_up();
  const Lexeme closer = take();
  if (inside.size() == 1) {
    if (opener.is("]") || closer.is("[")) give_up();
    return inside[0];
  }
  const std::string brackets{opener.is("[") ? '[' : '(', closer.is("]") ? ']' : ')'};
  return make(Kind::bracket, brackets, std::move(inside));
}

/// A set given by a condition is that condition, on a variable with no name.
Expr Parser::set() {
  const std::string_view closer = take().is("{") ? "}" : "\\}";
  if (accept(closer)) return make(Kind::set, "");
  const std::size_t bar = peek(1).is("in") ? 3 : 1;
  if (peek().type != Type::letters || !at_any("| :", bar)) {
    const Expr listed = make(Kind::set, "", items());
    expect(closer);
    return listed;
  }
  const std::string letter = peek().text;
  const Expr member = make(Kind::variable, std::string(any_member));
  const Expr domain = make(Kind::variable, bar == 3 ? peek(2).text : "set R");
  next_ += bar + 1;
  Expr condition = substituted(list(), letter, member);
  expect(closer);
  if (domain->text.ends_with('R')) return condition;
  return make(Kind::intersection, "", {domain, condition});
}

Expr Parser::matrix() {
  std::vector<Expr> cells;
  std::size_t columns = 0;
  do {
    if (at("end")) break;
    const std::size_t row_start = cells.size();
    do {
      cells.push_back(sum());
    } while (accept("&"));
    if (row_start == 0) columns = cells.size();
    if (cells.size() - row_start != columns) give_up();
  } while (accept("row"));
  expect("end");
  if (cells.empty()) give_up();
  return make(Kind::matrix, std::to_string(columns), std::move(cells));
}

/// A system of equations is their list. A piecewise value is the set of its (value, condition).
Expr Parser::cases() {
  std::vector<Expr> rows;
  bool is_piecewise = false;
  while (!accept("end")) {
    Expr row = relation();
    while (at_any(", . &")) take();
    if (!at_any("row end")) {
      if (is_listed(peek().text, "if for when")) take();
      row = make(Kind::bracket, "()", {row, relation()});
      is_piecewise = true;
    }
    while (at_any(", . row")) take();
    rows.push_back(std::move(row));
  }
  if (rows.empty()) give_up();
  return is_piecewise ? make(Kind::set, "", std::move(rows))
                      : make(Kind::list, ",", std::move(rows));
}

}  // namespace rollmark::math
