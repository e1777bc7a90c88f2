#include "math/decide/exact.h"

#include <bit>
#include <string>

#include "math/letters.h"

namespace rollmark::math::exact {
namespace {

/// Pays for work on numbers of this length. False if they are too long.
bool afford(long bits, Budget& budget) {
  if (bits > most_bits) return false;
  const long words = bits / 64;
  budget.spend(1 + words + words * words / 128);
  return true;
}

Rational from_digits(const std::string& digits, int base = 10) {
  Rational value;
  if (!digits.empty() && fmpz_set_str(value.numerator(), digits.c_str(), base) != 0)
    throw Undefined();
  return value;
}

Rational quotient(const Rational& numerator, const Rational& denominator) {
  Rational value;
  fmpq_div(value.get(), numerator.get(), denominator.get());
  return value;
}

Result root(const Rational& value, long index) {
  if (value.sign() < 0 && index % 2 == 0) return std::nullopt;
  Rational result;
  const bool is_exact = fmpz_root(result.numerator(), value.numerator(), index) != 0 &&
                        fmpz_root(result.denominator(), value.denominator(), index) != 0;
  return is_exact ? Result(result) : std::nullopt;
}

/// first x (first - step) x ..., for `count` factors.
Result falling_product(Rational first, long count, long step, Budget& budget) {
  if (count > most_bits || count * first.bits() > most_bits) return std::nullopt;
  Rational product(1);
  for (long done = 0; done < count; ++done) {
    budget.spend(1 + product.bits() / 2048);
    fmpq_mul(product.get(), product.get(), first.get());
    fmpq_sub_si(first.get(), first.get(), step);
  }
  return product;
}

Result factorial(const Rational& value, long step, Budget& budget) {
  const auto count = value.small_integer();
  if (!count) return std::nullopt;
  if (*count < 1 - step) throw Undefined();
  return falling_product(value, (*count + step - 1) / step, step, budget);
}

Result binomial(const Rational& upper, Rational lower, Budget& budget) {
  if (!lower.is_integer()) return std::nullopt;
  if (upper.is_integer() && upper.sign() >= 0) {
    Rational rest;
    fmpq_sub(rest.get(), upper.get(), lower.get());
    if (fmpq_cmp(rest.get(), lower.get()) < 0) lower = rest;
  }
  if (lower.sign() < 0) return Rational(0);
  const auto count = lower.small_integer();
  if (!count) return std::nullopt;
  // Fractions must be reduced at every step.
  if (!upper.is_integer()) budget.spend(*count * 50);
  const Result above = falling_product(upper, *count, 1, budget);
  const Result below = above ? factorial(lower, 1, budget) : std::nullopt;
  if (!above || !below || !afford(above->bits(), budget)) return std::nullopt;
  return quotient(*above, *below);
}

Result folded(std::string_view name, std::span<const Rational> args, Budget& budget) {
  Rational result = args[0];
  for (const Rational& arg : args.subspan(1)) {
    if (!afford(result.bits() + arg.bits(), budget)) return std::nullopt;
    if (name == "min" || name == "max") {
      if ((fmpq_cmp(arg.get(), result.get()) < 0) == (name == "min")) result = arg;
    } else if (result.is_integer() && arg.is_integer()) {
      (name == "gcd" ? fmpz_gcd : fmpz_lcm)(result.numerator(), result.numerator(),
                                            arg.numerator());
    } else {
      throw Undefined();
    }
  }
  return result;
}

}  // namespace

Result decimal(std::string_view text, Budget& budget) {
  if (!afford(std::ssize(text) * 10 / 3, budget)) return std::nullopt;
  std::string digits(leading(text, is_digit));
  text.remove_prefix(digits.size());
  if (!consume(text, ".")) return from_digits(digits);

  const std::string_view fraction = leading(text, is_digit);
  text.remove_prefix(fraction.size());
  digits += fraction;
  const std::string zeros(fraction.size(), '0');
  if (!consume(text, "(")) return quotient(from_digits(digits), from_digits('1' + zeros));

  const std::string block(leading(text, is_digit));
  Rational numerator = from_digits(digits + block);
  fmpq_sub(numerator.get(), numerator.get(), from_digits(digits).get());
  return quotient(numerator, from_digits(std::string(block.size(), '9') + zeros));
}

Result in_base(std::string_view digits, const Rational& base, Budget& budget) {
  const long radix = base.small_integer().value_or(0);
  if (radix < 2 || radix > 36) throw Undefined();
  if (!afford(std::ssize(digits) * 6, budget)) return std::nullopt;
  const std::size_t point = std::min(digits.find('.'), digits.size());
  const std::string fraction(digits.substr(std::min(point + 1, digits.size())));
  return quotient(from_digits(std::string(digits.substr(0, point)) + fraction, int(radix)),
                  from_digits('1' + std::string(fraction.size(), '0'), int(radix)));
}

Result add(const Rational& left, const Rational& right, Budget& budget) {
  const bool are_whole = left.is_integer() && right.is_integer();
  const long bits = are_whole ? std::max(left.bits(), right.bits()) : left.bits() + right.bits();
  if (!afford(bits, budget)) return std::nullopt;
  Rational result;
  fmpq_add(result.get(), left.get(), right.get());
  return result;
}

Result multiply(const Rational& left, const Rational& right, Budget& budget) {
  if (!afford(left.bits() + right.bits(), budget)) return std::nullopt;
  Rational result;
  fmpq_mul(result.get(), left.get(), right.get());
  return result;
}

Rational reciprocal(const Rational& value) {
  if (value.sign() == 0) throw Undefined();
  Rational result;
  fmpq_inv(result.get(), value.get());
  return result;
}

Result power(const Rational& base, const Rational& exponent, Budget& budget) {
  if (base.sign() == 0 && exponent.sign() < 0) throw Undefined();
  if (!exponent.is_integer()) {
    if (fmpz_bits(exponent.denominator()) > 10 || !afford(base.bits(), budget)) return std::nullopt;
    const Result extracted = root(base, fmpz_get_si(exponent.denominator()));
    Rational whole;
    fmpz_set(whole.numerator(), exponent.numerator());
    return extracted ? power(*extracted, whole, budget) : std::nullopt;
  }
  // The powers of 0, 1 and -1 stay short.
  if (base.bits() > 1) {
    const long count = std::abs(exponent.small_integer().value_or(most_bits));
    if (!afford(count * (base.bits() - 1) + count / 2, budget)) return std::nullopt;
  }
  Rational result;
  fmpq_pow_fmpz(result.get(), base.get(), exponent.numerator());
  return result;
}

Result function(std::string_view name, std::span<const Rational> args, Budget& budget) {
  if (is_listed(name, "min max gcd lcm")) return folded(name, args, budget);
  if (name == "binomial") return binomial(args[0], args[1], budget);
  if (name == "factorial") return factorial(args[0], 1, budget);
  if (name == "double factorial") return factorial(args[0], 2, budget);
  if (!is_listed(name, "abs floor ceil") || !afford(args[0].bits(), budget)) return std::nullopt;
  Rational result;
  if (name == "abs") {
    fmpq_abs(result.get(), args[0].get());
  } else {
    const auto round = name == "floor" ? fmpz_fdiv_q : fmpz_cdiv_q;
    round(result.numerator(), args[0].numerator(), args[0].denominator());
  }
  return result;
}

}  // namespace rollmark::math::exact
