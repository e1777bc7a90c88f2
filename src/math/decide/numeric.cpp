#include "math/decide/numeric.h"

#include <array>

#include "core/seeds.h"
#include "math/decide/evaluator.h"
#include "math/decide/huge.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

constexpr long first_precision = 128;
constexpr long most_precision = 40'000;

struct Probe {
  Sign sign = Sign::unknown;
  bool left_the_reals = false;
};

Sign sign_from(int sign) {
  if (sign == 0) return Sign::zero;
  return sign < 0 ? Sign::negative : Sign::positive;
}

/// `zero` for a ball that holds zero, which is not yet proof.
Sign sign_of_value(const Value& value) {
  if (const auto* rational = std::get_if<Rational>(&value)) return sign_from(rational->sign());
  const Ball& ball = std::get<Ball>(value);
  if (ball.may_be_zero()) return Sign::zero;
  if (arb_contains_zero(ball.imaginary()) == 0) return Sign::not_real;
  return sign_from(arb_sgn_nonzero(ball.real()));
}

/// A ball can prove that a value is not zero, but never that it is. So a value counts as zero
/// only if it is far smaller than anything that numbers of the sizes in it can add up to.
Probe probe_closely(const Expr& expr, const Point& point, long span, Budget& budget) {
  const long tolerance = 128 + 4 * span + 4L * expr->size;
  // A root of a value near zero halves the bits that are known.
  const long precision = 2 * tolerance + 2 * span + 64;
  if (precision > most_precision) return {};
  Evaluator evaluator(point, precision, budget);
  const Value value = evaluator.value_of(expr);
  const Probe probe{sign_of_value(value), evaluator.balls().left_the_reals()};
  const auto* ball = std::get_if<Ball>(&value);
  if (probe.sign != Sign::zero || ball == nullptr) return probe;
  // The first pass may have lost a small value to rounding, which this one has seen.
  const long seen = evaluator.balls().span();
  if (seen > 2 * span + 64) return probe_closely(expr, point, seen, budget);
  return ball->exponent() < -tolerance ? probe : Probe();
}

Probe probe(const Expr& expr, const Point& point, Budget& budget) {
  Evaluator rough(point, first_precision, budget);
  try {
    try {
      const Value value = rough.value_of(expr);
      const Sign sign = sign_of_value(value);
      const bool is_proven = sign != Sign::zero || std::holds_alternative<Rational>(value);
      if (is_proven && !rough.balls().guessed()) return {sign, rough.balls().left_the_reals()};
    } catch (const OutOfReach&) {
      // More precision may keep a divisor away from zero.
      budget.spend(50);
    }
    return probe_closely(expr, point, rough.balls().span(), budget);
  } catch (const OutOfReach&) {
    return {};
  } catch (const Undefined&) {
    return {.sign = Sign::undefined};
  }
}

/// The points at which an expression is tried. A variable's value depends only on its name and the
/// point's number.
class Points {
 public:
  explicit Points(const Expr& expr) : names_(variables_of(expr)) {
    const auto has_function = [&](std::string_view names) {
      return any_node(expr, [&](const Node& node) {
        return node.kind == Kind::function && is_listed(node.text, names);
      });
    };
    const bool alternates = any_node(expr, [](const Node& node) {
      return node.kind == Kind::power && node.args[0]->kind == Kind::negative &&
             !variables_of(node.args[1]).empty();
    });
    has_steps_ = has_function("floor ceil abs min max gcd lcm");
    counts_ = alternates || contains(expr, Kind::series) ||
              has_function("floor ceil gcd lcm binomial factorial double factorial");
    const bool rounds_a_letter = any_node(expr, [](const Node& node) {
      return node.kind == Kind::function && is_listed(node.text, "floor ceil") &&
             node.args[0]->kind == Kind::variable;
    });
    counts_ &= !rounds_a_letter;
    // Among several variables, a root nearly always holds quantities that are positive.
    goes_negative_ = names_.size() == 1 || has_function("abs min max");
  }

  int count() const {
    if (names_.empty()) return 1;
    return has_steps_ ? 24 : 6;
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
    if (counts_ && !is_listed(name, "x y z t")) {
      // Running through whole numbers meets every remainder of a small divisor.
      const bool runs = names_.size() == 1 && number < 18;
      return Rational(runs ? number + 3 : static_cast<long>(1 + random % (size + 8)));
    }
    constexpr std::uint64_t denominator = 10007;
    Rational value;
    fmpq_set_ui(value.get(), 1 + random % (size * denominator), denominator);
    const bool flips = names_.size() == 1 ? number % 2 == 0 : (random >> 40) % 2 == 0;
    if (goes_negative_ && number > 1 && flips) fmpq_neg(value.get(), value.get());
    return value;
  }

  std::set<std::string> names_;
  bool has_steps_;
  /// Its letters, other than x, y, z and t, stand for positive whole numbers.
  bool counts_;
  bool goes_negative_;
};

}  // namespace

Sign sign_of(const Expr& expr, Budget& budget) {
  budget.spend(expr->size);
  return probe(expr, Points(expr).at(0), budget).sign;
}

bool is_always_zero(const Expr& expr, Budget& budget) {
  budget.spend(expr->size);
  const Points points(expr);
  int real_zeros = 0;
  int zeros = 0;
  int unknown = 0;
  bool differs_off_the_reals = false;
  for (int number = 0; number < points.count(); ++number) {
    const Probe found = probe(expr, points.at(number), budget);
    if (found.sign == Sign::zero) {
      ++zeros;
      real_zeros += found.left_the_reals ? 0 : 1;
    } else if (found.sign == Sign::unknown) {
      ++unknown;
    } else if (found.sign != Sign::undefined) {
      // ln(x^2) and 2 ln x count as equal: they differ only where one is not real.
      if (!found.left_the_reals) return false;
      differs_off_the_reals = true;
    }
  }
  // But the bars of ln |x| are there for just those points.
  const auto is_bars = [](const Node& node) {
    return node.kind == Kind::function && node.text == "abs";
  };
  if (differs_off_the_reals) return real_zeros > 0 && !any_node(expr, is_bars);
  if (zeros > unknown || unknown == 0) return zeros > 0;
  const std::optional<bool> by_form = is_zero_by_form(expr, budget);
  if (!by_form) throw OverBudget();
  return *by_form;
}

}  // namespace rollmark::math
