#include "math/decide/points.h"

#include <algorithm>
#include <array>

#include "base/seeds.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

constexpr std::uint64_t point_denominator = 10007;
constexpr std::size_t most_landmarks = 4;
constexpr int points_for_curves = 6;
constexpr int points_for_steps = 24;
constexpr int points_for_divisors = 256;

bool has_function(const Expr& expr, std::string_view names) {
  return any_node(expr, [names](const Node& node) {
    return node.kind == Kind::function && is_listed(node.text, names);
  });
}

bool has_steps(const Expr& expr) { return has_function(expr, "floor ceil abs min max gcd lcm"); }

/// Whether its letters, other than x, y, z and t, stand for positive whole numbers.
bool counts(const Expr& expr) {
  const bool alternates = any_node(expr, [](const Node& node) {
    return node.kind == Kind::power && node.args[0]->kind == Kind::negative &&
           !is_constant(node.args[1]);
  });
  const bool rounds_a_letter = any_node(expr, [](const Node& node) {
    return node.kind == Kind::function && is_listed(node.text, "floor ceil") &&
           node.args[0]->kind == Kind::variable;
  });
  return !rounds_a_letter &&
         (alternates || contains(expr, Kind::series) ||
          has_function(expr, "floor ceil gcd lcm binomial factorial double factorial"));
}

bool is_coordinate(std::string_view name) { return is_listed(name, "x y z t"); }

Rational fraction(std::uint64_t random, std::uint64_t size) {
  Rational value;
  fmpq_set_ui(value.get(), 1 + random % (size * point_denominator), point_denominator);
  return value;
}

Rational negative_point(Rational value) {
  fmpq_neg(value.get(), value.get());
  return value;
}

/// A variable's value depends only on its name and the point's number.
class Points {
 public:
  explicit Points(const Expr& expr)
      : names_(variables_of(expr)),
        counts_(!names_.empty() && counts(expr)),
        // Among several letters, a root nearly always holds lengths, masses and the like.
        all_go_negative_(names_.size() == 1 || has_function(expr, "abs min max")) {}

  const std::set<std::string>& names() const { return names_; }
  bool is_whole(const std::string& name) const { return counts_ && !is_coordinate(name); }
  bool may_be_negative(const std::string& name) const {
    return is_listed(name, "x y z") || (all_go_negative_ && !is_whole(name));
  }

  Point at(int number) const {
    Point point;
    for (const std::string& name : names_) point[name] = value_of(name, number);
    return point;
  }

 private:
  Rational value_of(const std::string& name, int number) const {
    static constexpr std::array<std::uint64_t, 6> sizes{2, 1, 3, 12, 12, 40};
    const std::uint64_t random = child_seed(problem_seed(1, name), number);
    const std::uint64_t size = sizes[number % sizes.size()] * (number < 18 ? 1 : 30);
    if (is_whole(name)) {
      // Running through whole numbers meets every remainder of a small divisor.
      const bool runs = names_.size() == 1 && (number < 18 || number >= points_for_steps);
      return Rational(runs ? number + 3 : static_cast<long>(1 + random % (size + 8)));
    }
    const bool flips = names_.size() == 1 ? number % 2 == 0 : (random >> 40) % 2 == 0;
    const Rational value = fraction(random, size);
    return may_be_negative(name) && number > 1 && flips ? negative_point(value) : value;
  }

  std::set<std::string> names_;
  bool counts_;
  bool all_go_negative_;
};

/// The whole number nearest to a constant's size, or to that of its reciprocal if that is larger.
void add_landmark(const Expr& constant, std::vector<Rational>& landmarks, Budget& budget) {
  constexpr long most_bits = 4096;
  const Expr size = applied("abs", {constant});
  const Expr larger = applied("max", {size, make(Kind::reciprocal, "", {size})});
  try {
    const Value value = Evaluator({}, 128, budget).value_of(applied("floor", {larger}));
    Rational whole;
    if (const auto* ball = std::get_if<Ball>(&value)) {
      if (ball->exponent() > most_bits) return;
      arf_get_fmpz(whole.numerator(), arb_midref(ball->real()), ARF_RND_NEAR);
    } else {
      whole = std::get<Rational>(value);
    }
    if (whole.bits() > 3 && whole.bits() <= most_bits) landmarks.push_back(std::move(whole));
  } catch (const OutOfReach&) {
    budget.spend(50);
  } catch (const Undefined&) {
    budget.spend(50);
  }
}

/// The largest of the expression's constants.
std::vector<Rational> landmarks_of(const Expr& expr, Budget& budget) {
  std::vector<Rational> landmarks;
  rewritten(expr, [&](const Expr& node) -> Expr {
    budget.spend(1 + node->size / 16);
    if (!is_constant(node)) return nullptr;
    add_landmark(node, landmarks, budget);
    return node;
  });
  const auto order = [](const Rational& one, const Rational& other) {
    return fmpq_cmp(one.get(), other.get());
  };
  std::ranges::sort(landmarks,
                    [&](const auto& one, const auto& other) { return order(one, other) > 0; });
  const auto repeats = std::ranges::unique(
      landmarks, [&](const auto& one, const auto& other) { return order(one, other) == 0; });
  landmarks.erase(repeats.begin(), repeats.end());
  landmarks.resize(std::min(landmarks.size(), most_landmarks));
  return landmarks;
}

/// Each landmark with its neighbours, and one value far beyond them all.
std::vector<Rational> far_values(const std::vector<Rational>& landmarks) {
  std::vector<Rational> values;
  Rational beyond(1009);
  for (const Rational& landmark : landmarks) {
    for (const long offset : {-1, 0, 1})
      fmpq_add_si(values.emplace_back().get(), landmark.get(), offset);
    fmpq_mul(beyond.get(), beyond.get(), landmark.get());
  }
  values.push_back(beyond);
  fmpq_pow_si(beyond.get(), beyond.get(), 3);
  fmpq_add_si(values.emplace_back().get(), beyond.get(), 1);
  return values;
}

}  // namespace

Point first_point(const Expr& expr) { return Points(expr).at(0); }

std::vector<Point> usual_points(const Expr& expr) {
  const Points points(expr);
  int count = has_steps(expr) ? points_for_steps : points_for_curves;
  if (points.names().size() == 1 && has_function(expr, "gcd lcm")) count = points_for_divisors;
  std::vector<Point> all(points.names().empty() ? 1 : count);
  for (int number = 0; number < std::ssize(all); ++number) all[number] = points.at(number);
  return all;
}

std::vector<Point> far_points(const Expr& expr, Budget& budget) {
  const bool has_roots = any_node(expr, [](const Node& node) {
    return node.kind == Kind::power && contains(node.args[1], Kind::reciprocal) &&
           !is_constant(node.args[0]);
  });
  const bool has_branches = has_roots || has_function(expr, "arcsin arccos arctan arccot");
  if (is_constant(expr) || !(has_branches || has_steps(expr))) return {};
  // These would take too long so far out.
  if (contains(expr, Kind::series) || has_function(expr, "binomial factorial double factorial"))
    return {};
  const Points points(expr);
  std::vector<Point> all;
  for (const Rational& value : far_values(landmarks_of(expr, budget))) {
    Point together;
    for (const std::string& name : points.names()) {
      budget.spend(std::ssize(points.names()));
      all.emplace_back(points.at(0))[name] = value;
      if (points.may_be_negative(name))
        all.emplace_back(points.at(0))[name] = negative_point(value);
      together[name] = value;
    }
    if (together.size() > 1) all.push_back(std::move(together));
  }
  return all;
}

std::vector<Point> fingerprint_points(const Expr& expr) {
  const std::set<std::string> names = variables_of(expr);
  std::vector<Point> all(names.empty() ? 1 : 3);
  for (std::size_t number = 0; number < all.size(); ++number) {
    for (const std::string& name : names) {
      const std::uint64_t random = child_seed(problem_seed(2, name), number);
      const bool is_whole = is_listed(name, "n m k");
      Rational value = is_whole ? Rational(static_cast<long>(11 + 20 * number + random % 20))
                                : fraction(random, 9);
      all[number][name] = number == 2 && name == "x" ? negative_point(value) : value;
    }
  }
  return all;
}

}  // namespace rollmark::math
