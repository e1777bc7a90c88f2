// Attention's two products, for some queries that share a run of pages, and the softmax between.
// A query's result has the same bits among any other queries, and however its pages are split
// into runs.
#pragma once

#include <cstddef>
#include <span>

#include "device/cpu/kv_store.h"
#include "device/cpu/memory.h"

namespace rollmark::cpu {

/// While a kernel reads a page, it fetches the one so many places on from memory.
inline constexpr int pages_ahead = 8;

/// The keys, or the values, of one head on each page. `pages_ahead` more entries follow the last.
using HeadPages = std::span<const std::byte* const>;

/// A row for each query, in `KvShape::operand_dtype()`.
struct QueryRows {
  const std::byte* data;
  /// In bytes.
  std::size_t stride;
  int count;
};

/// scores[query][slot] = queries[query] . keys[slot], for all slots of the pages.
void score_pages(const KvShape& shape, HeadPages keys, QueryRows queries, Rows scores);

/// sums[query] += weights[query][slot] * values[slot], for all slots of the pages, in order.
void mix_pages(const KvShape& shape, HeadPages values, QueryRows weights, Rows sums);

/// Replaces scores `first` to `last` by exp(score - the largest), and returns their sum. The
/// others, from 0 to the end of the last page, become 0. The results lie end to end from `scores`
/// on, in `dtype`.
float softmax_weights(float* scores, int first, int last, Dtype dtype);

}  // namespace rollmark::cpu
