#include "math/grader.h"

#include "support/support.h"

namespace rollmark {
namespace {

TEST(Grader, TheLastMarkedAnswerCounts) {
  EXPECT_EQ(verify_math("\\boxed{3}. No, the answer is: 1,250.", "1250").value, 1);
  EXPECT_EQ(verify_math("The answer is: 3\n#### 4", "3").value, 0);
  EXPECT_EQ(verify_math("#### 3, so \\boxed{\\frac{1}{4}}", "2 - 1.75 = 0.25\n#### 0.25").value, 1);
}

TEST(Grader, ComparesExactly) {
  EXPECT_EQ(verify_math("#### 100000000000000000000001", "100000000000000000000000").value, 0);
  EXPECT_EQ(verify_math("#### 0.333", "1/3").value, 0);
  EXPECT_EQ(verify_math("#### -7.50", "-15/2").value, 1);
}

TEST(Grader, ABrokenReferenceIsAnErrorAndNoAnswerIsZero) {
  EXPECT_EQ(verify_math("#### 3", "").value, std::nullopt);
  EXPECT_EQ(verify_math("I like 3 of them, but", "3").status, ScoreStatus::no_answer);
}

}  // namespace
}  // namespace rollmark
