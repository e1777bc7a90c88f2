#include "metrics/accuracy.h"
#include "metrics/advantages.h"
#include "metrics/selection.h"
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
  const std::vector<Ballot> ballots{{}, {}, {}, {"3", false}, {"5", true}, {"5", true}};
  const auto chosen = choices(ballots, std::vector{3, 5, 100});
  EXPECT_FALSE(chosen[0].majority);
  EXPECT_FALSE(chosen[1].majority);
  EXPECT_TRUE(chosen[2].majority);
}

TEST(MajorityVote, AValueIsRightIfMostOfItsBallotsAre) {
  const std::vector<Ballot> ballots{{"42", false}, {"42", true}, {"42", true}, {"7", false}};
  const auto chosen = choices(ballots, std::vector{1, 2, 4});
  EXPECT_FALSE(chosen[0].majority);
  EXPECT_FALSE(chosen[1].majority);
  EXPECT_TRUE(chosen[2].majority);
}

TEST(Selection, EachRuleLooksAtTheFirstKOnly) {
  const std::vector<Ballot> ballots{{"a", false, 0.2, 0.2},
                                    {"b", true, 0.5, 0.5},
                                    {"a", false, 0.2, 0.2},
                                    {{}, false, 0.9, 0.9},
                                    {"a", false, 0.2, 0.2}};
  std::vector<std::tuple<bool, bool, bool>> rules;
  for (const Choices& chosen : choices(ballots, std::vector{2, 4, 5}))
    rules.emplace_back(chosen.best, chosen.weighted, chosen.majority);
  EXPECT_EQ(rules,
            (decltype(rules){{true, true, false}, {false, true, false}, {false, false, false}}));
}

// The roots of (p - 81/263)^2 = 1.96^2 p (1 - p) / 263.
TEST(Selection, TheIntervalIsWilsons) {
  EXPECT_NEAR(share_of(81, 263).low, 0.2553, 1e-4);
  EXPECT_NEAR(share_of(81, 263).high, 0.3662, 1e-4);
}

}  // namespace
}  // namespace rollmark
