#include "math/decide/approximate.h"

#include <unordered_map>

#include "math/decide/exact.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

/// FLINT raises its own precision to reduce a large argument, which the budget would not see.
constexpr long most_argument_bits = 64;
constexpr long most_gamma_precision = 4096;

Ball negative(const Ball& value) {
  Ball result;
  acb_neg(result.get(), value.get());
  return result;
}

}  // namespace

void BallArithmetic::pay(Cost cost) {
  free_caches_with_thread();
  const long words = precision_ / 64;
  const long product = 2 + words / 2 + words * words / 128;
  if (cost == Cost::gamma && precision_ > most_gamma_precision) throw OutOfReach();
  if (cost == Cost::arithmetic) budget_.spend(product);
  if (cost == Cost::elementary) budget_.spend(20 * product);
  if (cost == Cost::gamma) budget_.spend(400 * product);
}

Ball BallArithmetic::noted(Ball value) {
  if (!value.is_finite()) throw OutOfReach();
  if (!value.may_be_zero()) span_ = std::max(span_, std::abs(value.exponent()));
  return value;
}

Ball BallArithmetic::from(const Rational& value) {
  pay(Cost::arithmetic);
  budget_.spend(value.bits() / 64);
  span_ = std::max(span_, value.bits());
  Ball result;
  acb_set_fmpq(result.get(), value.get(), precision_);
  return result;
}

Ball BallArithmetic::constant(std::string_view name) {
  pay(name == "i" ? Cost::arithmetic : Cost::elementary);
  Ball result;
  if (name == "pi") arb_const_pi(result.real(), precision_);
  if (name == "e") arb_const_e(result.real(), precision_);
  if (name == "i") acb_onei(result.get());
  return result;
}

Ball BallArithmetic::add(const Ball& left, const Ball& right) {
  pay(Cost::arithmetic);
  Ball result;
  acb_add(result.get(), left.get(), right.get(), precision_);
  return noted(result);
}

Ball BallArithmetic::multiply(const Ball& left, const Ball& right) {
  pay(Cost::arithmetic);
  Ball result;
  acb_mul(result.get(), left.get(), right.get(), precision_);
  return noted(result);
}

Ball BallArithmetic::reciprocal(const Ball& value) {
  pay(Cost::arithmetic);
  if (acb_is_zero(value.get()) != 0) throw Undefined();
  Ball result;
  acb_inv(result.get(), value.get(), precision_);
  return noted(result);
}

Ball BallArithmetic::power(const Ball& base, const Rational& exponent) {
  const bool is_negative = base.is_real() && arb_is_negative(base.real()) != 0;
  if (is_negative && !exponent.is_integer() && fmpz_is_odd(exponent.denominator()) != 0) {
    const Ball size = power(negative(base), exponent);
    return fmpz_is_odd(exponent.numerator()) != 0 ? negative(size) : size;
  }
  const bool is_square_root = fmpz_equal_ui(exponent.denominator(), 2) != 0;
  if (exponent.bits() > 40 || !(exponent.is_integer() || is_square_root)) {
    return power(base, from(exponent));
  }
  for (long bit = 0; bit < 2 * exponent.bits(); ++bit) pay(Cost::arithmetic);
  Ball result = base;
  if (is_square_root) acb_sqrt(result.get(), base.get(), precision_);
  left_the_reals_ |= is_negative && is_square_root;
  acb_pow_fmpz(result.get(), result.get(), exponent.numerator(), precision_);
  return noted(result);
}

Ball BallArithmetic::power(const Ball& base, const Ball& exponent) {
  return elementary("exp", multiply(exponent, elementary("ln", base)));
}

Ball BallArithmetic::elementary(std::string_view name, const Ball& value) {
  using Function = void (*)(acb_ptr, acb_srcptr, slong);
  static const std::unordered_map<std::string_view, Function> functions{
      {"exp", acb_exp},     {"ln", acb_log},      {"sin", acb_sin},    {"cos", acb_cos},
      {"tan", acb_tan},     {"cot", acb_cot},     {"sec", acb_sec},    {"csc", acb_csc},
      {"arcsin", acb_asin}, {"arccos", acb_acos}, {"arctan", acb_atan}};
  const auto found = functions.find(name);
  if (found == functions.end()) throw Undefined();
  if (name == "ln" && acb_is_zero(value.get()) != 0) throw Undefined();
  if (value.exponent() > (name == "ln" ? 1L << 39 : most_argument_bits)) throw OutOfReach();
  pay(Cost::elementary);
  Ball result;
  found->second(result.get(), value.get(), precision_);
  left_the_reals_ |= value.is_real() && !result.is_real();
  return noted(result);
}

Ball BallArithmetic::factorial(const Ball& value) {
  if (value.exponent() > most_argument_bits) throw OutOfReach();
  pay(Cost::gamma);
  Ball result = add(value, from(Rational(1)));
  acb_gamma(result.get(), result.get(), precision_);
  return noted(result);
}

Ball BallArithmetic::rounded(std::string_view name, const Ball& value) {
  if (value.exponent() > precision_ / 2) throw OutOfReach();
  pay(Cost::arithmetic);
  Rational whole;
  if (arb_get_unique_fmpz(whole.numerator(), value.real()) != 0) {
    guessed_ = true;
    return from(whole);
  }
  Ball result;
  (name == "floor" ? arb_floor : arb_ceil)(result.real(), value.real(), precision_);
  return result;
}

/// From e^x, so that the span shows how close tanh 1000 is to 1.
Ball BallArithmetic::hyperbolic(std::string_view name, const Ball& value) {
  const Ball rising = elementary("exp", value);
  const Ball falling = reciprocal(rising);
  const Ball odd = add(rising, negative(falling));
  const Ball even = add(rising, falling);
  if (name == "tanh") return multiply(odd, reciprocal(even));
  if (name == "coth") return multiply(even, reciprocal(odd));
  return multiply(name == "sinh" ? odd : even, reciprocal(from(Rational(2))));
}

Ball BallArithmetic::function(std::string_view name, std::span<const Ball> args) {
  const Ball& first = args[0];
  if (name == "factorial") return factorial(first);
  if (name == "floor" || name == "ceil") return rounded(name, first);
  if (is_listed(name, "sinh cosh tanh coth")) return hyperbolic(name, first);
  if (name == "cis") return elementary("exp", multiply(constant("i"), first));
  if (name == "arccot") return elementary("arctan", reciprocal(first));
  if (name == "binomial") {
    const Ball below = multiply(factorial(args[1]), factorial(add(first, negative(args[1]))));
    return multiply(factorial(first), reciprocal(below));
  }
  if (is_listed(name, "gcd lcm") || name == "double factorial") throw OutOfReach();
  if (!is_listed(name, "abs min max")) return elementary(name, first);

  Ball result;
  pay(Cost::elementary);
  if (name == "abs") acb_abs(result.real(), first.get(), precision_);
  if (name != "abs") result = first;
  for (const Ball& arg : args.subspan(1)) {
    (name == "min" ? arb_min : arb_max)(result.real(), result.real(), arg.real(), precision_);
  }
  return result;
}

}  // namespace rollmark::math
