#include "device/cpu/attention.h"

#include <cmath>

#include "device/cpu/attention_kernels.h"
#include "device/cpu/vector_ops.h"
#include "support/support.h"

namespace rollmark::cpu {
namespace {

constexpr int kv_heads = 2;
constexpr int query_heads = 6;
constexpr int page_count = 13;

/// Values that bf16 holds exactly.
std::vector<float> coarse_values(std::size_t count, unsigned seed) {
  std::vector<float> values = normal_values(count, seed);
  for (float& value : values) value = std::round(value * 16) / 16;
  return values;
}

/// For a head size, a window and a type: a chunk of one sequence, and then single rows of its
/// branches and of a stranger.
class AttentionTest : public testing::TestWithParam<std::tuple<int, int, Dtype>> {
 protected:
  AttentionTest() {
    cache.prepare({.copies = {}, .spans = {}, .outputs = {}, .page_count = page_count}, pool);
    for (PageId page = 0; page < page_count; ++page) {
      for (int slot = 0; slot < page_tokens; ++slot) store(page, slot);
    }
    for (int position = 0; position < 110; ++position) add_row(position, trunk);
    add_row(100, twig);
    add_row(85, branch);
    add_row(40, stranger);
    add_row(3, trunk);
  }

  void add_row(int position, const std::vector<PageId>& pages) {
    rows.push_back({.position = position, .pages = pages});
  }

  std::size_t at(PageId page, int slot, int head) const {
    return static_cast<std::size_t>((page * page_tokens + slot) * kv_heads + head) * size;
  }

  void store(PageId page, int slot) {
    for (int head = 0; head < kv_heads; ++head) {
      cache.store({.position = slot, .pages = {&page, 1}}, 1, head, &keys[at(page, slot, head)],
                  &values[at(page, slot, head)]);
    }
  }

  std::vector<float> query_of(std::size_t row) const {
    return coarse_values(std::size_t{query_heads} * size, 10 + row);
  }

  std::vector<std::vector<float>> attend(int first, int count) {
    Matrix queries;
    queries.resize(count, query_heads * size);
    for (int i = 0; i < count; ++i) std::ranges::copy(query_of(first + i), queries.row(i));
    Activations output(Dtype::f32);
    const AttentionForm form{.window = window, .scale = 1 / std::sqrt(static_cast<float>(size))};
    attention.apply(std::span(rows).subspan(first, count), {.layer = 1, .form = form}, queries,
                    output);
    std::vector<std::vector<float>> results(count, std::vector<float>(queries.columns()));
    for (int i = 0; i < count; ++i) widen(output.row(i), Dtype::f32, results[i]);
    return results;
  }

  std::vector<std::vector<float>> attend_all() { return attend(0, static_cast<int>(rows.size())); }

  std::vector<double> plain_attention(const BatchRow& row, const float* query, int head) const {
    std::vector<double> result(size);
    double total = 0;
    for (int seen = 0; seen <= row.position; ++seen) {
      if (window != 0 && row.position - seen >= window) continue;
      const std::size_t start =
          at(row.pages[seen / page_tokens], seen % page_tokens, head / (query_heads / kv_heads));
      double score = 0;
      for (int i = 0; i < size; ++i) score += query[i] * keys[start + i];
      const double weight = std::exp(score / std::sqrt(size));
      total += weight;
      for (int i = 0; i < size; ++i) result[i] += weight * values[start + i];
    }
    for (double& value : result) value /= total;
    return result;
  }

  const int size = std::get<0>(GetParam());
  const int window = std::get<1>(GetParam());
  const std::vector<PageId> trunk{3, 0, 2, 12, 5, 4, 6};
  const std::vector<PageId> twig{3, 0, 2, 12, 5, 4, 7};
  const std::vector<PageId> branch{3, 0, 2, 8, 9, 1};
  const std::vector<PageId> stranger{10, 11, 7};
  const std::vector<float> keys = coarse_values(at(page_count, 0, 0), 1);
  std::vector<float> values = coarse_values(at(page_count, 0, 0), 2);
  ComputePool pool{1};
  KvStore cache{
      {.layers = 2, .heads = kv_heads, .head_size = size, .dtype = std::get<2>(GetParam())}};
  Attention attention{pool, cache, query_heads};
  std::vector<BatchRow> rows;
};

TEST_P(AttentionTest, MatchesTheFormula) {
  // Paired, the queries and the weights are in bf16, which has 8 bits.
  const double tolerance = cache.shape().is_paired() ? 0.02 : 1e-5;
  const auto results = attend_all();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::vector<float> query = query_of(row);
    for (int head = 0; head < query_heads; ++head) {
      const int first = head * size;
      const std::vector<double> expected = plain_attention(rows[row], &query[first], head);
      for (int i = 0; i < size; ++i) ASSERT_NEAR(results[row][first + i], expected[i], tolerance);
    }
  }
}

TEST_P(AttentionTest, ARowAloneHasTheBitsThatItHasAmongOthers) {
  const auto results = attend_all();
  for (int row = 0; row < std::ssize(rows); ++row) ASSERT_EQ(attend(row, 1)[0], results[row]);
}

TEST_P(AttentionTest, AValueThatIsNotFiniteSpoilsOnlyTheRowsThatSeeIt) {
  constexpr int spoilt = 21;
  const auto clean = attend_all();
  values[at(trunk[1], spoilt - page_tokens, 0)] = std::numeric_limits<float>::infinity();
  store(trunk[1], spoilt - page_tokens);
  const auto results = attend_all();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const int back = rows[row].position - spoilt;
    const bool sees = rows[row].pages[1] == trunk[1] && back >= 0 && (window == 0 || back < window);
    ASSERT_TRUE(sees ? std::isnan(results[row][0]) : results[row] == clean[row]) << row;
  }
}

INSTANTIATE_TEST_SUITE_P(Shapes, AttentionTest,
                         testing::Combine(testing::Values(6, 32, 64, 80, 96, 256),
                                          testing::Values(0, 1, 19),
                                          testing::Values(Dtype::f32, Dtype::bf16, Dtype::f16)));

// No other test reaches this type on a CPU without bf16 instructions.
TEST(SoftmaxWeights, InBf16ReplaceTheScores) {
  constexpr int first = 21;
  constexpr int last = 70;
  const std::vector<float> scores = normal_values(std::size_t{5} * page_tokens, 3);
  const float best = *std::max_element(&scores[first], &scores[last + 1]);
  std::vector<float> row = scores;
  const float total = softmax_weights(row.data(), first, last, Dtype::bf16);
  std::vector<float> weights(row.size());
  widen(reinterpret_cast<const std::byte*>(row.data()), Dtype::bf16, weights);

  double expected_total = 0;
  for (int i = 0; i < std::ssize(scores); ++i) {
    const double expected = i >= first && i <= last ? std::exp(scores[i] - best) : 0;
    ASSERT_NEAR(weights[i], expected, expected / 250) << i;
    expected_total += expected;
  }
  EXPECT_NEAR(total, expected_total, expected_total * 1e-4);
}

}  // namespace
}  // namespace rollmark::cpu
