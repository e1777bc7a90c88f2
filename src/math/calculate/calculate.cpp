#include "math/calculate/calculate.h"

#include <memory>

#include "base/fail.h"
#include "math/answer.h"
#include "math/calculate/expression.h"
#include "math/decide/evaluator.h"

namespace rollmark::math {
namespace {

constexpr long significant_digits = 15;
constexpr long enough_bits = 70;

std::string owned(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, flint_free);
  return text;
}

/// The places that its decimal needs, if that ends.
std::optional<long> decimal_places(Rational value) {
  long places = 0;
  for (const long prime : {2, 5}) {
    const Rational factor(prime);
    places =
        std::max(places, fmpz_remove(value.denominator(), value.denominator(), factor.numerator()));
  }
  return value.is_integer() ? std::optional(places) : std::nullopt;
}

std::string spelled_result(const Rational& value) {
  const long places = decimal_places(value).value_or(0);
  if (places == 0) return owned(fmpq_get_str(nullptr, 10, value.get()));
  Rational scaled(10);
  fmpq_pow_si(scaled.get(), scaled.get(), places);
  fmpq_mul(scaled.get(), scaled.get(), value.get());
  fmpq_abs(scaled.get(), scaled.get());
  std::string digits =
      fmt::format("{:0>{}}", owned(fmpz_get_str(nullptr, 10, scaled.numerator())), places + 1);
  digits.insert(digits.size() - places, ".");
  return value.sign() < 0 ? '-' + digits : digits;
}

std::string spelled_result(const Ball& value) {
  std::string text = owned(arb_get_str(value.real(), significant_digits, ARB_STR_NO_RADIUS));
  if (text.find('.') == std::string::npos) return text;
  const std::size_t end = std::min(text.find('e'), text.size());
  const std::size_t last = text.find_last_not_of('0', end - 1);
  const std::size_t kept = text[last] == '.' ? last : last + 1;
  return text.erase(kept, end - kept);
}

/// Nothing if this precision does not settle it.
std::optional<std::string> value_at_precision(const Expr& expr, long precision) {
  Budget budget;
  Evaluator evaluator({}, precision, budget);
  const Value value = evaluator.value_of(expr);
  if (evaluator.balls().left_the_reals()) throw Undefined();
  // As in the grader, a ball far smaller than anything in the expression counts as a point.
  const bool is_fine = precision >= 1024 && precision > 4 * evaluator.balls().span();
  if (evaluator.balls().guessed() && !is_fine) return std::nullopt;
  if (const auto* exact = std::get_if<Rational>(&value)) return spelled_result(*exact);
  const Ball& ball = std::get<Ball>(value);
  if (!ball.is_finite()) return std::nullopt;
  if (ball.may_be_zero()) {
    return is_fine && ball.exponent() < -precision / 2 ? std::optional("0") : std::nullopt;
  }
  if (arb_contains_zero(ball.imaginary()) == 0) throw Undefined();
  if (arb_rel_accuracy_bits(ball.real()) < enough_bits) return std::nullopt;
  return spelled_result(ball);
}

}  // namespace

std::string calculate(std::string_view expression) {
  free_caches_with_thread();
  if (expression.size() > most_answer_bytes)
    fail(ErrorCode::input, "the expression has more than {} bytes", most_answer_bytes);
  try {
    const Expr expr = read_expression(expression);
    for (const long precision : {256, 1024, 4096}) {
      if (auto text = value_at_precision(expr, precision)) return std::move(*text);
    }
    fail(ErrorCode::input, "the value is undefined, or cannot be computed accurately");
  } catch (const Undefined&) {
    fail(ErrorCode::input, "the value is undefined, as for a division by zero, or is not real");
  } catch (const OutOfReach&) {
    fail(ErrorCode::input, "the value is too large to compute");
  } catch (const OverBudget&) {
    fail(ErrorCode::input, "the expression is too costly to compute");
  }
}

}  // namespace rollmark::math
