// Arithmetic on rationals. Each operation pays first, and gives nothing if its result would be
// irrational or too long to hold.
#pragma once

#include <exception>
#include <optional>
#include <span>
#include <string_view>

#include "math/budget.h"
#include "math/decide/numbers.h"

namespace rollmark::math {

/// Thrown for a value that does not exist, such as 1/0.
struct Undefined : std::exception {};

namespace exact {

inline constexpr long most_bits = 100'000;

using Result = std::optional<Rational>;

/// From the text of a number node.
Result decimal(std::string_view text, Budget& budget);
Result in_base(std::string_view digits, const Rational& base, Budget& budget);

Result add(const Rational& left, const Rational& right, Budget& budget);
Result multiply(const Rational& left, const Rational& right, Budget& budget);
Rational reciprocal(const Rational& value);
/// An odd root of a negative number is the real one.
Result power(const Rational& base, const Rational& exponent, Budget& budget);

/// abs, floor, ceil, min, max, gcd, lcm, the factorials and binomial.
Result function(std::string_view name, std::span<const Rational> args, Budget& budget);

}  // namespace exact
}  // namespace rollmark::math
