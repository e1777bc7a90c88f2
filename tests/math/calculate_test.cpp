// The expected values are Python's, from its integers, fractions and math module.
#include "math/calculate/calculate.h"

#include "support/support.h"

namespace rollmark::math {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST(Calculate, GivesBareValues) {
  const Cases cases{{"847 * 293", "248171"},
                    {"2**100", "1267650600228229401496703205376"},
                    {"2^3^2 - -2^2 + 2^-1", "516.5"},
                    {"0.1 + 0.2", "0.3"},
                    {"1/3 + 1/4", "7/12"},
                    {"-1/80", "-0.0125"},
                    {"8 / 4 / 2 - 3 - 2", "-4"},
                    {"-7 // 2 + 10 * (-7 % 3) + 7%3 + 7 mod 4", "20"},
                    {"20% * 150 + 50% - 1", "29.5"},
                    {"1,234,567.5 × 2 ÷ 5 =", "493827"},
                    {"max(1,234) + 1.5e3 + 2E-2", "1734.02"},
                    {"20! / comb(20, 10) / factorial(10)", "3628800"},
                    {"gcd(12, 18) * lcm(4, 6) + abs(-1)", "73"},
                    {"round(2/3, 2) + round(-2.6) + floor(pi) + ceil(e)", "3.67"},
                    {"sqrt(16/9) + cbrt(-8)", "-2/3"},
                    {"math.sqrt(2)", "1.4142135623731"},
                    {"pi * 10^20", "3.14159265358979e+20"},
                    {"exp(-30)", "9.35762296884017e-14"},
                    {"log(10)", "2.30258509299405"},
                    {"log(8, 2) * log10(1000) * sqrt(2)^2", "18"},
                    {"sin(radians(30))", "0.5"},
                    {"sin(pi)", "0"},
                    {"floor(sqrt(2)^2)", "2"},
                    {"sqrt(10^100 + 1) - 10^50", "5e-51"}};
  for (const auto& [expression, value] : cases)
    EXPECT_EQ(calculate(expression), value) << expression;
}

TEST(Calculate, NeverGuesses) {
  const Cases cases{{"1 / (2 - 2)", "division by zero"},
                    {"5 % 0", "division by zero"},
                    {"sqrt(-1)", "not real"},
                    {"ln(0)", "undefined"},
                    {"", "ends too early"},
                    {"(1 + 2", "ends too early"},
                    {"3,5 + 1", "cannot read"},
                    {"1000*5%+1000", "percentage or a remainder"},
                    {"max(1,200, 950)", "thousands"},
                    {"min(5,000)", "thousands"},
                    {"round(1,234.5)", "thousands"},
                    {"1/2(3)", "cannot read"},
                    {"5 apples", "cannot read"},
                    {"x + 1", "not a number"},
                    {"sin(1, 2)", "no function sin of 2"},
                    {"9^9^9^9", "too large"},
                    {std::string(5000, '('), "nested"},
                    {std::string(30'000, '1'), "more than 20000 bytes"}};
  for (const auto& entry : cases)
    EXPECT_THAT([&] { calculate(entry.first); }, fails_with(entry.second)) << entry.first;
}

TEST(Calculate, SumsALongList) {
  std::string sum = "0";
  for (int i = 1; i <= 2000; ++i) sum += "+" + std::to_string(i);
  EXPECT_EQ(calculate(sum), "2001000");
}

}  // namespace
}  // namespace rollmark::math
