#include "math/decide/numeric.h"

#include <memory>

#include "base/strings.h"
#include "math/decide/evaluator.h"
#include "math/decide/huge.h"
#include "math/decide/points.h"

namespace rollmark::math {
namespace {

constexpr long first_precision = 128;
constexpr long most_precision = 40'000;
constexpr long fingerprint_precision = 512;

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

/// No value may be within reach so far out, so only a proven difference counts.
bool differs_far_out(const Expr& expr, Budget& budget) {
  return std::ranges::any_of(far_points(expr, budget), [&](const Point& point) {
    const Probe found = probe(expr, point, budget);
    return (found.sign == Sign::positive || found.sign == Sign::negative) && !found.left_the_reals;
  });
}

/// The same whether the value is held exactly or in a ball.
std::string digits_of(const Value& value, Budget& budget) {
  constexpr long kept_bits = 320;
  const auto* rational = std::get_if<Rational>(&value);
  const auto taken = [](char* text) {
    return std::string(std::unique_ptr<char, decltype(&flint_free)>(text, flint_free).get());
  };
  if (rational != nullptr && rational->bits() > kept_bits)
    return taken(fmpq_get_str(nullptr, 32, rational->get()));
  Ball ball = rational != nullptr ? BallArithmetic(fingerprint_precision, budget).from(*rational)
                                  : std::get<Ball>(value);
  std::string digits;
  for (arb_ptr part : {ball.real(), acb_imagref(ball.get())}) {
    if (arb_contains_zero(part) != 0) arb_zero(part);
    arf_set_round(arb_midref(part), arb_midref(part), kept_bits, ARF_RND_NEAR);
    digits += taken(arf_dump_str(arb_midref(part))) + ' ';
  }
  return digits;
}

}  // namespace

Sign sign_of(const Expr& expr, Budget& budget) {
  budget.spend(expr->size);
  return probe(expr, first_point(expr), budget).sign;
}

bool is_always_zero(const Expr& expr, Budget& budget) {
  budget.spend(expr->size);
  int real_zeros = 0;
  int zeros = 0;
  int unknown = 0;
  bool differs_off_the_reals = false;
  for (const Point& point : usual_points(expr)) {
    const Probe found = probe(expr, point, budget);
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
  if (zeros > 0 && differs_far_out(expr, budget)) return false;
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

std::string fingerprint(const Expr& expr, Budget& budget) {
  budget.spend(expr->size);
  std::vector<std::string> values;
  try {
    for (const Point& point : fingerprint_points(expr))
      values.push_back(
          digits_of(Evaluator(point, fingerprint_precision, budget).value_of(expr), budget));
  } catch (const OutOfReach&) {
    throw OverBudget();
  } catch (const Undefined&) {
    throw OverBudget();
  }
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return joined(values, ";");
}

}  // namespace rollmark::math
