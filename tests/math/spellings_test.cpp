// A value equals each of its spellings, and never a perturbed value.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "rollmark/math.h"
#include "support/support.h"

namespace rollmark {
namespace {

using Spellings = std::vector<std::string>;
using fmt::format;

long pick(long least, long most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

std::string grouped(long value, const std::string& separator) {
  if (value < 1000) return std::to_string(value);
  return format("{}{}{:03}", grouped(value / 1000, separator), separator, value % 1000);
}

void check(const Spellings& same, const Spellings& other) {
  const std::string frame = *rc::gen::element<std::string>(
      "So \\boxed{{{}}}.", "The answer is ${}$.", "#### {}", "**Final Answer:** \\({}\\)",
      "<think>Maybe \\boxed{{0}}.</think><answer>{}</answer>", "Thus the result is ${}$. ки");
  for (const std::string& spelling : same) {
    const std::string response = format(fmt::runtime(frame), spelling);
    RC_LOG() << response << '\n';
    RC_ASSERT(verify_math(response, *rc::gen::elementOf(same), {.any_form = true}).value == 1.0);
    RC_ASSERT(verify_math(response, *rc::gen::elementOf(other), {.any_form = true}).value == 0.0);
  }
}

Spellings integer(long n) {
  return {format("{}", n),
          grouped(n, ","),
          grouped(n, "{,}"),
          grouped(n, "\\,"),
          format("{}.00", n),
          format("\\frac{{{}}}{{7}}", 7 * n),
          format("x = {}", n),
          format("{}0e-1", n),
          format("{} \\text{{ cm}}", n),
          format("{:o}_{{8}}+0", n),
          format("\\ln e^{{{}}}", n % 500) + format("+{}", n - n % 500),
          format("\\sqrt{{{}^2}}", n)};
}

RC_GTEST_PROP(Spellings, OfAnInteger, ()) {
  const long n = pick(1, 1'000'000'000'000);
  check(integer(n), integer(n + pick(1, 3)));
}

Spellings fraction(long whole, long part) {
  const long p = 99 * whole + part;
  return {format("{}/99", p),
          format("\\dfrac{{{}}}{{297}}", 3 * p),
          format("{}\\frac{{{}}}{{99}}", whole, part),
          format("{} {}/99", whole, part),
          format("{}.\\overline{{{:02}}}", whole, part),
          format("{}.({:02})", whole, part),
          format("{} \\div 99", p),
          format("{}·99⁻¹", p)};
}

RC_GTEST_PROP(Spellings, OfAFraction, ()) {
  const long whole = pick(1, 900);
  const long part = pick(1, 97);
  check(fraction(whole, part), fraction(whole, part + 1));
}

Spellings surd(long a, long b, const std::string& extra) {
  return {format("{}\\sqrt{{{}}}{}", a, b, extra),
          format("\\sqrt{{{}}}{}", a * a * b, extra),
          format("{}√{}{}", a, b, extra),
          format("{}*sqrt({}){}", a, b, extra),
          format("\\frac{{{}}}{{\\sqrt{{{}}}}}{}", a * b, b, extra),
          format("{} e^{{\\ln({})/2}}{}", a, b, extra)};
}

RC_GTEST_PROP(Spellings, OfASurdWhichATinyTermChanges, ()) {
  const long a = pick(2, 99);
  const long b = pick(2, 999);
  check(surd(a, b, ""), surd(a, b, format("+10^{{-{}}}", pick(1, 400))));
}

Spellings power(long exponent, long offset) {
  return {format("4^{{{}}}+{}", exponent, offset), format("{}+2^{{{}}}", offset, 2 * exponent),
          format("2\\cdot 2^{{{}}}+{}", 2 * exponent - 1, offset)};
}

RC_GTEST_PROP(Spellings, OfAHugePower, ()) {
  const long exponent = pick(2, 1L << pick(2, 36));
  check(power(exponent, 1), pick(0, 1) == 0 ? power(exponent, 2) : power(exponent + 1, 1));
}

Spellings quadratic(long a, long b) {
  return {format("(x+{})(x+{})", a, b), format("x^2+{}x+{}", a + b, a * b),
          format("{} + {}*x + x**2", a * b, a + b), format("f(x) = x² + {}x + {}", a + b, a * b)};
}

RC_GTEST_PROP(Spellings, OfAPolynomial, ()) {
  const long a = pick(1, 99);
  const long b = pick(1, 99);
  check(quadratic(a, b), quadratic(a, b + 1));
}

Spellings interval(long low, long high) {
  return {format("({}, {}]", low, high), format("{} < x \\le {}", low, high),
          format("{} ≥ x > {}", high, low), format("x \\in \\left({},{}\\right]", low, high),
          format("({0}, {1}) \\cup \\{{{1}\\}}", low, high)};
}

RC_GTEST_PROP(Spellings, OfAnInterval, ()) {
  const long low = pick(-999, 999);
  const long high = low + pick(1, 999);
  check(interval(low, high), interval(low, high + 1));
}

Spellings roots(long middle, long gap) {
  return {format("{} \\pm {}", middle, gap), format("{}, {}", middle + gap, middle - gap),
          format("\\{{{}, {}\\}}", middle - gap, middle + gap),
          format("x = {} \\text{{ or }} x = {}", middle - gap, middle + gap)};
}

RC_GTEST_PROP(Spellings, OfTwoRoots, ()) {
  const long middle = pick(-99, 99);
  const long gap = pick(1, 99);
  check(roots(middle, gap), roots(middle, gap + 1));
}

}  // namespace
}  // namespace rollmark
