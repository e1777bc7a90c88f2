#include "math/decide/regions.h"

#include <algorithm>
#include <bitset>

#include "math/decide/numeric.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

/// The endpoints cut the line into cells: a gap, the first endpoint, a gap, and so on.
using Cells = std::bitset<256>;
constexpr std::size_t last_cell = 254;

struct NotARegion : std::exception {};

bool is_real_line(const Expr& expr) { return expr->text == "set R" || expr->text == "R"; }

class Line {
 public:
  explicit Line(Budget& budget) : budget_(budget) {}

  /// Cells are right only once every endpoint has been met, so call it twice.
  Cells cells(const Expr& expr) {
    const std::vector<Expr>& args = expr->args;
    if (is_real_line(expr)) return ~Cells();
    switch (expr->kind) {
      case Kind::bracket:
        return interval(*expr);
      case Kind::relation:
        return condition(*expr);
      case Kind::named:
        return named(*expr);
      case Kind::set:
        return points(args);
      case Kind::set_union:
        return cells(args[0]) | cells(args[1]);
      case Kind::intersection:
        return cells(args[0]) & cells(args[1]);
      case Kind::difference:
        return cells(args[0]) & ~cells(args[1]);
      case Kind::list:
        return listed(*expr);
      default:
        return points({expr});
    }
  }

  std::vector<Expr> intervals(const Cells& covered) const {
    const Expr infinity = make(Kind::infinity, "");
    const std::size_t count = 2 * endpoints_.size() + 1;
    std::vector<Expr> pieces;
    for (std::size_t first = 0; first < count; ++first) {
      if (!covered[first]) continue;
      std::size_t last = first;
      while (last + 1 < count && covered[last + 1]) ++last;
      const Expr low = first == 0 ? negated(infinity) : endpoints_[(first - 1) / 2];
      const Expr high = last + 1 == count ? infinity : endpoints_[last / 2];
      const std::string brackets{first % 2 == 1 ? '[' : '(', last % 2 == 1 ? ']' : ')'};
      pieces.push_back(make(Kind::bracket, brackets, {low, high}));
      first = last;
    }
    return pieces;
  }

 private:
  /// The cell of an endpoint, which is added if it is new.
  std::size_t place(const Expr& point) {
    if (point->text.starts_with("set ")) throw NotARegion();
    std::size_t at = 0;
    for (; at < endpoints_.size(); ++at) {
      const Expr difference = minus(point, endpoints_[at]);
      const Sign sign =
          identical(point, endpoints_[at]) ? Sign::zero : sign_of(difference, budget_);
      if (sign == Sign::zero && (is_constant(difference) || is_always_zero(difference, budget_)))
        return 2 * at + 1;
      if (sign == Sign::negative) break;
      if (sign != Sign::positive) throw NotARegion();
    }
    if (2 * endpoints_.size() + 2 > last_cell) throw OverBudget();
    if (sign_of(point, budget_) > Sign::positive) throw NotARegion();
    endpoints_.insert(endpoints_.begin() + static_cast<std::ptrdiff_t>(at), point);
    return 2 * at + 1;
  }

  /// The x for which "x relation bound" holds.
  Cells compared(char relation, const Expr& bound) {
    const bool wants_below = relation == Relation::less || relation == Relation::at_most;
    if (bound->kind == Kind::infinity) return wants_below ? ~Cells() : Cells();
    if (contains(bound, Kind::infinity)) {
      if (bound->kind != Kind::negative) throw NotARegion();
      return wants_below ? Cells() : ~Cells();
    }
    if (relation == Relation::equal) return points({bound});
    if (relation == Relation::unequal) return ~points({bound});
    const std::size_t cell = place(bound);
    const bool starts_there = relation == Relation::at_least || relation == Relation::less;
    const Cells above = ~Cells() << (starts_there ? cell : cell + 1);
    return wants_below ? ~above : above;
  }

  Cells points(const std::vector<Expr>& values) {
    Cells result;
    for (const Expr& value : values) {
      if (value->kind == Kind::plus_minus) {
        result |= points({value->args[0], negated(value->args[0])});
      } else {
        result.set(place(value));
      }
    }
    return result;
  }

  Cells interval(const Node& node) {
    if (node.args.size() != 2) throw NotARegion();
    const char lower = node.text[0] == '[' ? Relation::at_least : Relation::greater;
    const char upper = node.text[1] == ']' ? Relation::at_most : Relation::less;
    compared(upper, node.args[1]);
    const Cells above = compared(lower, node.args[0]);
    return not_empty(above & compared(upper, node.args[1]));
  }

  /// (5, 2) is a mistake or a point, and not another name for the empty set.
  static Cells not_empty(const Cells& result) {
    if (result.none()) throw NotARegion();
    return result;
  }

  std::size_t find_subject(const Node& node) {
    const auto is_variable = [](const Expr& side) { return side->kind == Kind::variable; };
    std::size_t at = node.args.size() == 3 || !is_variable(node.args[0]) ? 1 : 0;
    if (!is_variable(node.args[at]) || node.args.size() > 3) throw NotARegion();
    note_subject(node.args[at]->text);
    return at;
  }

  void note_subject(const std::string& name) {
    if (name == any_member) return;
    if (!subject_.empty() && subject_ != name) throw NotARegion();
    subject_ = name;
  }

  /// x = 3 and x in S are conditions on x, but S = [0, 1) only names its set.
  Cells named(const Node& node) {
    const Expr& value = node.args[1];
    const bool is_set =
        is_region(value) || value->kind == Kind::bracket || value->kind == Kind::set;
    if (!is_set || node.text == as_membership) note_subject(node.args[0]->text);
    return cells(value);
  }

  Cells condition(const Node& node) {
    const std::size_t at = find_subject(node);
    if (node.text.find_first_of("e~") != npos) throw NotARegion();
    const auto side = [&](std::size_t other, char relation) {
      if (variables_of(node.args[other]).contains(node.args[at]->text)) throw NotARegion();
      return compared(relation, node.args[other]);
    };
    const auto right = [&] {
      return at < node.text.size() ? side(at + 1, node.text[at]) : ~Cells();
    };
    right();
    const Cells left = at > 0 ? side(0, mirrored(node.text[0])) : ~Cells();
    return not_empty(left & right());
  }

  /// "x > 0, x != 1" asks for both; "x < 0, x > 1" cannot, so it means either.
  Cells listed(const Node& node) {
    Cells any;
    Cells all = ~Cells();
    for (const Expr& item : node.args) {
      const Cells part = cells(item);
      any |= part;
      all &= part;
    }
    const bool are_conditions =
        node.args[0]->kind == Kind::relation || node.args[0]->text == as_membership;
    return node.text != "or" && are_conditions && all.any() ? all : any;
  }

  Budget& budget_;
  /// In rising order.
  std::vector<Expr> endpoints_;
  std::string subject_;
};

}  // namespace

bool is_region(const Expr& expr) {
  switch (expr->kind) {
    case Kind::set_union:
    case Kind::intersection:
    case Kind::difference:
      return true;
    case Kind::relation:
      return expr->text.find_first_not_of("=~") != npos;
    case Kind::bracket:
      return expr->text == "(]" || expr->text == "[)" || contains(expr, Kind::infinity);
    case Kind::named:
      return is_region(expr->args[1]) ||
             (expr->text == as_membership && expr->args[1]->kind == Kind::bracket);
    case Kind::list:
      return std::ranges::any_of(expr->args, is_region);
    default:
      return expr->text == "set R";
  }
}

std::optional<bool> same_region(const Expr& first, const Expr& second, Budget& budget) {
  try {
    Line line(budget);
    line.cells(first);
    line.cells(second);
    return line.cells(first) == line.cells(second);
  } catch (const NotARegion&) {
    return std::nullopt;
  }
}

std::optional<std::vector<Expr>> intervals_of(const Expr& expr, Budget& budget) {
  try {
    Line line(budget);
    line.cells(expr);
    return line.intervals(line.cells(expr));
  } catch (const NotARegion&) {
    return std::nullopt;
  }
}

}  // namespace rollmark::math
