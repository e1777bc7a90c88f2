#include "device/cpu/logit_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/support.h"

namespace rollmark::cpu {
namespace {

TEST(LogitOps, ExponentialsAreThoseOfTheStandardLibrary) {
  std::vector<float> logits(7901);
  for (std::size_t i = 0; i < logits.size(); ++i) logits[i] = static_cast<float>(i) / -100;
  logits.push_back(-std::numeric_limits<float>::infinity());
  std::vector<float> weights(logits.size());
  std::vector<double> block_sums(logits.size() / weight_block + 1);
  const double total = exponentiate(logits, 0, 1, weights.data(), block_sums.data());

  EXPECT_EQ(weights[0], 1);
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const double exact = std::exp(double{logits[i]});
    ASSERT_NEAR(weights[i], exact, 5e-7 * exact) << logits[i];
  }
  EXPECT_NEAR(total, 1 / (1 - std::exp(-0.01)), 1e-4);
  EXPECT_NEAR(block_sums[0], (1 - std::exp(-2.56)) / (1 - std::exp(-0.01)), 1e-4);
  EXPECT_EQ(sum_of_exponentials(logits, 0, 1), total);
}

TEST(LogitOps, ASplitLeavesOutThePivotAndItsTies) {
  for (const std::size_t count : {1, 15, 16, 603}) {
    std::vector<float> values = normal_values(count, 1, 4);
    for (float& value : values) value = std::round(value);
    const float pivot = values[0];
    std::vector<float> larger;
    std::vector<float> smaller;
    std::ranges::copy_if(values, std::back_inserter(larger), [=](float x) { return x > pivot; });
    std::ranges::copy_if(values, std::back_inserter(smaller), [=](float x) { return x < pivot; });

    values.resize(count + spare_entries);
    std::vector<float> above(values.size());
    const Split split = split_at({values.data(), count}, pivot, above.data());
    above.resize(split.above);
    values.resize(split.below);
    EXPECT_EQ(above, larger);
    EXPECT_EQ(values, smaller);
    EXPECT_EQ(split.sum_above, std::accumulate(larger.begin(), larger.end(), 0.0));
  }
}

}  // namespace
}  // namespace rollmark::cpu
