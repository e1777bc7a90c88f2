#include "engine/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/seeds.h"
#include "support/support.h"

namespace rollmark {
namespace {

/// Not a whole number of vectors or blocks.
constexpr int vocabulary = 603;

std::vector<double> normalised(std::vector<double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

std::vector<double> softmax(const std::vector<float>& logits, double temperature) {
  std::vector<double> weights(logits.size());
  std::ranges::transform(logits, weights.begin(),
                         [&](float x) { return std::exp(x / temperature); });
  return normalised(weights);
}

/// The filters as transformers defines them, by sorting everything.
std::vector<double> exact_distribution(const std::vector<float>& logits,
                                       const SamplingOptions& options) {
  std::vector<double> chances = softmax(logits, options.temperature);
  std::vector<int> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](int id) { return logits[id]; });
  if (options.top_k > 0) {
    for (std::size_t rank = options.top_k; rank < order.size(); ++rank) chances[order[rank]] = 0;
  }
  chances = normalised(chances);
  const double best = chances[order[0]];
  double above = 0;
  for (const int id : order) {
    const bool is_dropped = above >= options.top_p || chances[id] < options.min_p * best;
    above += chances[id];
    if (is_dropped) chances[id] = 0;
  }
  return normalised(chances);
}

/// Pearson's statistic as a standard normal value (Wilson and Hilferty). Rare tokens are pooled.
double misfit(const std::vector<int>& counts, const std::vector<double>& chances, int draws) {
  double statistic = 0;
  double freedom = -1;
  double seen = 0;
  double expected = 0;
  for (std::size_t id = 0; id < counts.size(); ++id) {
    seen += counts[id];
    expected += chances[id] * draws;
    if (expected < 10) continue;
    statistic += (seen - expected) * (seen - expected) / expected;
    ++freedom;
    seen = expected = 0;
  }
  const double variance = 2 / (9 * freedom);
  return (std::cbrt(statistic / freedom) - 1 + variance) / std::sqrt(variance);
}

class FilterTest : public testing::TestWithParam<SamplingOptions> {
 protected:
  const std::vector<float> logits = normal_values(vocabulary, 7, 2);
  Sampler sampler;
};

TEST_P(FilterTest, FrequenciesFitTheExactDistribution) {
  constexpr int draws = 40000;
  const std::vector<double> chances = exact_distribution(logits, GetParam());
  std::vector<int> counts(vocabulary);
  for (int i = 0; i < draws; ++i) {
    // Both ways of moving through the streams: across samples and along positions.
    const double uniform = uniform_at(child_seed(11, i % 200), i / 200);
    const Token token = sampler.sample(logits, GetParam(), {}, uniform).token;
    ASSERT_GT(chances[token], 0) << "the filter should have dropped " << token;
    ++counts[token];
  }
  EXPECT_LT(misfit(counts, chances, draws), 3.5);

  SamplingOptions warmer = GetParam();
  warmer.temperature *= 1.15;
  EXPECT_GT(misfit(counts, exact_distribution(logits, warmer), draws), 3.5) << "the test is blind";
}

TEST_P(FilterTest, ADrawsRangeGivesItsTokenAndIsAsWideAsItsChance) {
  const std::vector<double> chances = exact_distribution(logits, GetParam());
  for (int i = 0; i < 500; ++i) {
    const Token token = sampler.sample(logits, GetParam(), {}, uniform_at(3, i)).token;
    const auto [low, high] = sampler.last_range();
    EXPECT_NEAR(high - low, chances[token], 1e-5);
    EXPECT_EQ(sampler.sample(logits, GetParam(), {}, low).token, token);
    EXPECT_EQ(sampler.sample(logits, GetParam(), {}, high).token, token);
  }
}

TEST_P(FilterTest, EachKindOfLogprobMatchesItsFormula) {
  SamplingOptions options = GetParam();
  const std::map<LogprobKind, std::vector<double>> kinds{
      {LogprobKind::raw, softmax(logits, 1)},
      {LogprobKind::tempered, softmax(logits, options.temperature)},
      {LogprobKind::processed, exact_distribution(logits, options)}};
  for (const auto& [kind, chances] : kinds) {
    options.logprobs = kind;
    for (const double uniform : {0.0, 0.3, 0.77, 1 - 0x1p-53}) {
      const Draw draw = sampler.sample(logits, options, {}, uniform);
      EXPECT_NEAR(draw.logprob, std::log(chances[draw.token]), 1e-5);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Filters, FilterTest,
    testing::Values(SamplingOptions{.temperature = 1}, SamplingOptions{.temperature = 0.6},
                    SamplingOptions{.temperature = 3},
                    SamplingOptions{.temperature = 1, .top_k = 20},
                    SamplingOptions{.temperature = 1, .top_k = 5000},
                    SamplingOptions{.temperature = 1, .top_p = 0.95},
                    SamplingOptions{.temperature = 5, .top_p = 0.5},
                    SamplingOptions{.temperature = 1, .min_p = 0.05},
                    SamplingOptions{
                        .temperature = 1.3, .top_k = 100, .top_p = 0.9, .min_p = 0.02}));

TEST(Sampler, GreedyTakesTheFirstOfTheLargest) {
  const std::vector<float> logits{0, 2, -1, 2};
  const Draw draw = Sampler().sample(logits, {.temperature = 0}, {}, 0.99);
  EXPECT_EQ(draw.token, 1);
  EXPECT_NEAR(draw.logprob, std::log(softmax(logits, 1)[1]), 1e-6);
}

TEST(Sampler, ExtremeSettingsStillGiveTheLikeliestToken) {
  const std::vector<float> logits{0, 30, -1e30F, 29};
  for (const SamplingOptions& options :
       {SamplingOptions{.temperature = 1e-300}, SamplingOptions{.temperature = 1e6, .top_k = 1},
        SamplingOptions{.top_p = 1e-300}, SamplingOptions{.min_p = 1}}) {
    EXPECT_EQ(Sampler().sample(logits, options, {}, 0.999).token, 1);
  }
}

TEST(Sampler, ProcessorsChangeTheDrawButNotTheRawLogprob) {
  const std::vector<float> logits{5, 1, 0, 1};
  SamplingOptions options{.temperature = 1};
  options.processors = {allow_only({1, 2}), logit_bias({{2, 1.0F}})};
  EXPECT_EQ(Sampler().sample(logits, options, {}, 0.49).token, 1);
  const Draw draw = Sampler().sample(logits, options, {}, 0.51);
  EXPECT_EQ(draw.token, 2);
  EXPECT_NEAR(draw.logprob, std::log(softmax(logits, 1)[2]), 1e-6);
  options.logprobs = LogprobKind::processed;
  EXPECT_NEAR(Sampler().sample(logits, options, {}, 0.51).logprob, std::log(0.5), 1e-6);
}

TEST(Sampler, BrokenLogitsAreAnErrorAndNeverAToken) {
  std::vector<float> logits(vocabulary, 1);
  SamplingOptions options;
  const auto sample = [&] { Sampler().sample(logits, options, {}, 0.5); };
  options.processors = {allow_only({1}), allow_only({2})};
  EXPECT_THAT(sample, fails_with("left no token"));
  options.processors = {logit_bias({{vocabulary, 1.0F}})};
  EXPECT_THAT(sample, fails_with("token id 603"));
  logits[602] = std::nanf("");
  EXPECT_THAT(sample, fails_with("not numbers"));
}

}  // namespace
}  // namespace rollmark
