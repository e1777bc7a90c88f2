#include "device/cpu/attention.h"

#include <cmath>
#include <cstring>

#include "support/support.h"

namespace rollmark::cpu {
namespace {

constexpr int kv_heads = 2;
constexpr int query_heads = 6;
constexpr int length = 41;

/// One sequence on scattered pages, for a head size and a window.
class AttentionTest : public testing::TestWithParam<std::tuple<int, int>> {
 protected:
  AttentionTest() {
    cache.prepare({.copies = {}, .rows = {}, .outputs = {}, .page_count = 4});
    queries.resize(length, query_heads * size);
    std::ranges::copy(normal_values(std::size_t{length} * query_heads * size, 3), queries.row(0));
    for (int position = 0; position < length; ++position) {
      rows.push_back({.position = position, .pages = pages});
      for (int head = 0; head < kv_heads; ++head) {
        cache.store(rows.back(), 1, head, &keys[at(position, head)], &values[at(position, head)]);
      }
    }
  }

  std::size_t at(std::size_t position, int head) const {
    return (position * kv_heads + head) * size;
  }

  std::vector<double> plain_attention(int position, int head) const {
    const float* query = queries.row(position) + std::ptrdiff_t{head} * size;
    std::vector<double> result(size);
    double total = 0;
    for (int seen = 0; seen <= position; ++seen) {
      if (window != 0 && position - seen >= window) continue;
      const std::size_t start = at(seen, head / (query_heads / kv_heads));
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
  const std::vector<PageId> pages{3, 0, 2};
  const std::vector<float> keys = normal_values(at(length, 0), 1);
  const std::vector<float> values = normal_values(at(length, 0), 2);
  ComputePool pool{1};
  KvStore cache{{.layers = 2, .heads = kv_heads, .head_size = size, .dtype = Dtype::f32}};
  Attention attention{pool, cache, query_heads};
  std::vector<BatchRow> rows;
  Matrix queries;
  Matrix output;
};

TEST_P(AttentionTest, MatchesTheFormula) {
  attention.apply(rows, 1, window, queries, output);
  for (int position = 0; position < length; ++position) {
    for (int head = 0; head < query_heads; ++head) {
      const std::vector<double> expected = plain_attention(position, head);
      for (int i = 0; i < size; ++i) {
        ASSERT_NEAR(output.row(position)[head * size + i], expected[i], 1e-5);
      }
    }
  }
}

TEST_P(AttentionTest, ARowAloneHasTheBitsThatItHasAmongOthers) {
  attention.apply(rows, 1, window, queries, output);
  Matrix query;
  Matrix alone;
  query.resize(1, queries.columns());
  for (int position = 0; position < length; ++position) {
    std::copy_n(queries.row(position), queries.columns(), query.row(0));
    attention.apply({&rows[position], 1}, 1, window, query, alone);
    const void* expected = output.row(position);
    ASSERT_EQ(std::memcmp(alone.row(0), expected, sizeof(float) * alone.columns()), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Shapes, AttentionTest,
                         testing::Combine(testing::Values(6, 64, 80), testing::Values(0, 1, 19)));

}  // namespace
}  // namespace rollmark::cpu
