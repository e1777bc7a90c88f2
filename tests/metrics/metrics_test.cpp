#include "metrics/accuracy.h"
#include "metrics/advantages.h"
#include "support/support.h"

namespace rollmark {
namespace {

using Rewards = std::vector<std::optional<double>>;

auto near(double value) { return testing::Optional(testing::DoubleNear(value, 1e-6)); }

// The expected values are verl's and TRL's formulas, computed in double precision.
TEST(Advantages, MatchTheTrainersFormulas) {
  const Rewards rewards{1, 0, 0, 0};
  EXPECT_THAT(advantages(rewards, AdvantageKind::grpo, 1e-6)[0], near(1.499997));
  EXPECT_THAT(advantages(rewards, AdvantageKind::grpo, 1e-4)[1], near(-0.49990002));
  EXPECT_THAT(advantages(rewards, AdvantageKind::dr_grpo, 1e-6)[0], near(0.75));
  EXPECT_THAT(advantages(rewards, AdvantageKind::rloo, 1e-6)[1], near(-1.0 / 3));
  EXPECT_THAT(advantages(Rewards{1e-4, 0, 0, 0}, AdvantageKind::grpo, 1e-4)[0], near(0.5));
}

TEST(Advantages, AFailedRowStaysOutOfTheBaseline) {
  EXPECT_EQ(advantages(Rewards{1, {}, 0}, AdvantageKind::rloo, 0), (Rewards{1, {}, -1}));
}

TEST(Advantages, AreZeroWhereNothingDiffers) {
  EXPECT_EQ(advantages(Rewards{0.1, 0.1, 0.1}, AdvantageKind::grpo, 0), (Rewards{0, 0, 0}));
  EXPECT_EQ(advantages(Rewards{{}, 1}, AdvantageKind::rloo, 0), (Rewards{{}, 0}));
}

TEST(PassAtK, IsOneMinusARatioOfBinomials) {
  EXPECT_NEAR(pass_at_k(8, 2, 1), 0.25, 1e-12);
  EXPECT_NEAR(pass_at_k(8, 2, 4), 1 - 15.0 / 70, 1e-12);
  EXPECT_EQ(pass_at_k(8, 2, 7), 1);
  EXPECT_EQ(pass_at_k(8, 0, 8), 0);
}

TEST(MajorityVote, GroupsEqualAnswersAndIgnoresAbstentions) {
  const auto same_start = [](const std::string& a, const std::string& b) { return a[0] == b[0]; };
  const std::vector<Ballot> ballots{{}, {}, {}, {"3", false}, {"5", true}, {"5.0", true}};
  EXPECT_TRUE(majority_is_correct(ballots, same_start));
  EXPECT_FALSE(majority_is_correct(std::span(ballots).first(5), same_start));
  EXPECT_FALSE(majority_is_correct(std::span(ballots).first(3), same_start));
}

}  // namespace
}  // namespace rollmark
