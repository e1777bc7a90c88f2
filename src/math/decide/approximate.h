#pragma once

#include <exception>
#include <span>
#include <string_view>

#include "math/budget.h"
#include "math/decide/numbers.h"

namespace rollmark::math {

/// Thrown for a value that no ball of this precision can usefully hold.
struct OutOfReach : std::exception {};

/// Arithmetic on balls of one precision. It notes what the values it met say about the precision
/// that a comparison needs.
class BallArithmetic {
 public:
  BallArithmetic(long precision, Budget& budget) : precision_(precision), budget_(budget) {}

  Ball from(const Rational& value);
  Ball constant(std::string_view name);
  Ball add(const Ball& left, const Ball& right);
  Ball multiply(const Ball& left, const Ball& right);
  Ball reciprocal(const Ball& value);
  Ball power(const Ball& base, const Rational& exponent);
  Ball power(const Ball& base, const Ball& exponent);
  Ball function(std::string_view name, std::span<const Ball> args);

  /// The most bits in any rational, or between 1 and any ball, so far.
  long span() const { return span_; }
  /// Whether a real number had no real root, logarithm or arcsine.
  bool left_the_reals() const { return left_the_reals_; }
  /// Whether a ball around a whole number was rounded as if it were that number.
  bool guessed() const { return guessed_; }

 private:
  enum class Cost { arithmetic, elementary, gamma };

  void pay(Cost cost);
  Ball noted(Ball value);
  Ball elementary(std::string_view name, const Ball& value);
  Ball factorial(const Ball& value);
  Ball rounded(std::string_view name, const Ball& value);
  Ball hyperbolic(std::string_view name, const Ball& value);

  long precision_;
  Budget& budget_;
  long span_ = 0;
  bool left_the_reals_ = false;
  bool guessed_ = false;
};

}  // namespace rollmark::math
