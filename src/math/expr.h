// The tree of a parsed answer.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace rollmark::math {

/// Each comment gives the node's `text`, and then its `args`.
enum class Kind {
  number,        ///< A decimal, with any repeating digits in brackets: 0.1(6).
  constant,      ///< pi, e or i.
  variable,      ///< Its name.
  infinity,      ///<
  sum,           ///< `as_numeral` or nothing; the terms.
  product,       ///< `as_numeral` or nothing; the factors.
  negative,      ///< ; the operand.
  reciprocal,    ///< `as_division` or nothing; the operand.
  power,         ///< ; the base and the exponent.
  function,      ///< A name that the grader knows; the arguments.
  call,          ///< Any other name; the arguments.
  series,        ///< sum or prod; the index, its first and last values, and the term.
  plus_minus,    ///< +- or -+; the operand.
  degrees,       ///< ; the operand.
  percent,       ///< ; the operand.
  based,         ///< The digits; the base.
  quantity,      ///< The unit; the amount.
  ratio,         ///< ; the parts.
  word,          ///< In lower case.
  choice,        ///< A capital letter; the option's content, if it was given.
  bracket,       ///< The two brackets of a tuple or an interval; the items.
  set,           ///< ; the items.
  list,          ///< "or" or ","; the items.
  matrix,        ///< The number of columns, or `as_unit_vectors`; the cells, row by row.
  relation,      ///< One character of `Relation` between each two sides; the sides.
  set_union,     ///< ; the operands.
  intersection,  ///< ; the operands.
  difference,    ///< ; the operands.
  named,  ///< `as_membership`, `as_left_side` or nothing; a name such as x or f(x), and its value.
  noted,  ///< ; a value, and a condition on its variables.
};

/// The operation only spells a number, as in 3 1/2, 6e23 and 2 million.
inline constexpr const char* as_numeral = "numeral";
/// It follows a division sign, and not a fraction's bar.
inline constexpr const char* as_division = "division";

/// A name that is said to be in a set, as in x in [0, 1).
inline constexpr const char* as_membership = "in";
/// A note that its value follows from, as 3x = 21 is in 3x = 21 => x = 7.
inline constexpr const char* as_premise = "premise";
/// An expression that names a value, as x + y does in x + y = 50.
inline constexpr const char* as_left_side = "left side";
/// A column that was written as 2i + 3j.
inline constexpr const char* as_unit_vectors = "unit vectors";

/// The variable of {x | x > 2}, whose letter does not matter.
inline constexpr std::string_view any_member = "any member";

struct Relation {
  static constexpr char equal = '=';
  static constexpr char about = '~';
  static constexpr char unequal = '!';
  static constexpr char less = '<';
  static constexpr char at_most = 'l';
  static constexpr char greater = '>';
  static constexpr char at_least = 'g';
  static constexpr char element = 'e';
};

/// The relation that holds with its sides swapped.
char mirrored(char relation);

struct Node;
using Expr = std::shared_ptr<const Node>;

struct Node {
  Kind kind;
  std::string text;
  std::vector<Expr> args;
  /// The nodes of the tree, and its levels. Both are bounded, and so is any walk over it.
  int size;
  int depth;
};

inline constexpr int most_nodes = 20'000;
inline constexpr int most_depth = 1000;

/// Throws OverBudget for a tree past the limits above.
Expr make(Kind kind, std::string text, std::vector<Expr> args = {});

Expr integer(long value);
Expr negated(Expr operand);
Expr minus(Expr left, Expr right);
Expr times(Expr left, Expr right);
Expr over(Expr numerator, Expr denominator);
Expr raised(Expr base, Expr exponent);
Expr applied(std::string function, std::vector<Expr> args);
Expr equation(Expr left, Expr right);

/// Digits alone, with no sign.
bool is_whole_number(const Expr& expr);
bool is_constant(const Expr& expr);
/// A relation with only = and its approximate form.
bool is_equation(const Expr& expr);
/// Without any name, note or choice letter around it.
Expr value_in(const Expr& expr);

bool identical(const Expr& first, const Expr& second);
bool any_node(const Expr& expr, const std::function<bool(const Node&)>& test);
bool contains(const Expr& expr, Kind kind);
std::set<std::string> variables_of(const Expr& expr);

/// Puts a value in the place of a variable or a constant.
Expr substituted(const Expr& expr, const std::string& name, const Expr& value);
/// Puts what `rule` returns in the place of a node. Where it returns null, goes on to the node's
/// arguments.
Expr rewritten(const Expr& expr, const std::function<Expr(const Expr&)>& rule);

}  // namespace rollmark::math
