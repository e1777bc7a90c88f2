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
  sum,           ///< ; the terms.
  product,       ///< ; the factors.
  negative,      ///< ; the operand.
  reciprocal,    ///< ; the operand.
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
  word,          ///< In lower case; the product of its letters, if it might be that.
  choice,        ///< A capital letter; the option's content, if it was given.
  bracket,       ///< The two brackets of a tuple or an interval; the items.
  set,           ///< ; the items.
  list,          ///< "or" or ","; the items.
  matrix,        ///< The number of columns; the cells, row by row.
  relation,      ///< One character of `Relation` between each two sides; the sides.
  set_union,     ///< ; the operands.
  intersection,  ///< ; the operands.
  difference,    ///< ; the operands.
};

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

bool identical(const Expr& first, const Expr& second);
bool any_node(const Expr& expr, const std::function<bool(const Node&)>& test);
bool contains(const Expr& expr, Kind kind);
std::set<std::string> variables_of(const Expr& expr);

/// Puts what `rule` returns in the place of a node. Where it returns null, goes on to the node's
/// arguments.
Expr rewritten(const Expr& expr, const std::function<Expr(const Expr&)>& rule);

}  // namespace rollmark::math
