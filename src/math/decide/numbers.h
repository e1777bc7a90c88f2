// Owners of FLINT's values.
#pragma once

#include <flint/acb.h>
#include <flint/fmpq.h>
#include <flint/fmpz.h>

#include <algorithm>
#include <optional>

namespace rollmark::math {

/// FLINT keeps constants and spare numbers for each thread.
inline void free_caches_with_thread() {
  struct Caches {
    ~Caches() { flint_cleanup(); }
  };
  thread_local const Caches caches;
}

class Rational {
 public:
  explicit Rational(long value = 0) {
    fmpq_init(value_);
    fmpq_set_si(value_, value, 1);
  }
  Rational(const Rational& other) : Rational() { fmpq_set(value_, other.value_); }
  Rational(Rational&& other) noexcept : Rational() { fmpq_swap(value_, other.value_); }
  Rational& operator=(Rational other) noexcept {
    fmpq_swap(value_, other.value_);
    return *this;
  }
  ~Rational() { fmpq_clear(value_); }

  fmpq* get() { return value_; }
  const fmpq* get() const { return value_; }
  fmpz* numerator() { return fmpq_numref(value_); }
  const fmpz* numerator() const { return fmpq_numref(value_); }
  fmpz* denominator() { return fmpq_denref(value_); }
  const fmpz* denominator() const { return fmpq_denref(value_); }

  int sign() const { return fmpq_sgn(value_); }
  bool is_integer() const { return fmpz_is_one(denominator()) != 0; }
  /// Of the longer of its two parts.
  long bits() const { return static_cast<long>(fmpq_height_bits(value_)); }

  /// The value, if it is a whole number of at most 40 bits.
  std::optional<long> small_integer() const {
    if (!is_integer() || bits() > 40) return std::nullopt;
    return fmpz_get_si(numerator());
  }

 private:
  fmpq_t value_;
};

/// A complex number with a rigorous bound on its error.
class Ball {
 public:
  Ball() { acb_init(value_); }
  Ball(const Ball& other) : Ball() { acb_set(value_, other.value_); }
  Ball(Ball&& other) noexcept : Ball() { acb_swap(value_, other.value_); }
  Ball& operator=(Ball other) noexcept {
    acb_swap(value_, other.value_);
    return *this;
  }
  ~Ball() { acb_clear(value_); }

  acb_ptr get() { return value_; }
  acb_srcptr get() const { return value_; }
  arb_ptr real() { return acb_realref(value_); }
  arb_srcptr real() const { return acb_realref(value_); }
  arb_srcptr imaginary() const { return acb_imagref(value_); }

  bool is_real() const { return acb_is_real(value_) != 0; }
  bool is_finite() const { return acb_is_finite(value_) != 0; }
  bool may_be_zero() const { return acb_contains_zero(value_) != 0; }

  /// The least e for which all of the ball is below 2^e, cut to the range of a long.
  long exponent() const { return std::max(bound_of(real()), bound_of(imaginary())); }

 private:
  static long bound_of(arb_srcptr part) {
    arf_t bound;
    arf_init(bound);
    arb_get_abs_ubound_arf(bound, part, 30);
    const long exponent = arf_abs_bound_lt_2exp_si(bound);
    arf_clear(bound);
    return std::clamp(exponent, -(1L << 40), 1L << 40);
  }

  acb_t value_;
};

}  // namespace rollmark::math
