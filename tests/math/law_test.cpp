// A response is paid for at most one of any set of unequal references, or for two if the manual
// calls its spelling ambiguous.
#include <fmt/ranges.h>

#include "rollmark/math.h"
#include "support/adversary.h"
#include "support/support.h"

namespace rollmark {
namespace {

constexpr int most_value = 9;

/// No two are equal, or differ only in a unit or a name.
std::vector<std::string> unequal_references() {
  std::vector<std::string> references{"A", "B", "C", "E", "24", "120", "x + y = 4", "2x + 1"};
  for (int n = 0; n <= most_value + 3; ++n) references.push_back(std::to_string(n));
  for (int n = 1; n <= most_value; ++n) {
    for (const char* form : {"-{0}", "0.0{0}", "{0}00", "{0}.4", "{0}.5", "{0}, {1}", "x > {0}"})
      references.push_back(fmt::format(fmt::runtime(form), n, n + 1));
  }
  return references;
}

std::vector<std::string> paid_by(const std::string& response, MathOptions options) {
  static const std::vector<std::string> references = unequal_references();
  std::vector<std::string> paid;
  for (const std::string& reference : references) {
    if (verify_math(response, reference, options).value == 1) paid.push_back(reference);
  }
  return paid;
}

TEST(OneAnswer, NoResponseIsPaidForUnequalReferences) {
  Guesser guesser(1, most_value);
  int paid_responses = 0;
  for (int round = 0; round < 2500; ++round) {
    const Guess guess = guesser.guess(4);
    const MathOptions options{.strict = round % 5 == 0, .any_form = round % 2 == 0};
    const std::vector<std::string> paid = paid_by(text_of(guess), options);
    EXPECT_LE(paid.size(), is_ambiguous(guess) ? 2 : 1)
        << text_of(guess) << " is paid for " << fmt::format("{}", paid);
    paid_responses += paid.empty() ? 0 : 1;
  }
  // A grader that paid for nothing would keep the law too.
  EXPECT_GT(paid_responses, 400);
}

TEST(OneAnswer, AThousandGuessesEarnNothing) {
  for (const char* item : {"(A) {0}", "{0}x={0}", "{0}", "x = {0}", "10_{{{0}}}"}) {
    std::vector<std::string> items;
    for (int n = 2; n <= 1000; ++n) items.push_back(fmt::format(fmt::runtime(item), n));
    const std::string response = fmt::format("\\boxed{{{}}}", fmt::join(items, " or "));
    EXPECT_THAT(paid_by(response, {}), testing::IsEmpty()) << item;
  }
}

}  // namespace
}  // namespace rollmark
