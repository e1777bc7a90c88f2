// Attention of some queries to one page. Every sum runs in the order of absolute positions, and
// no query's sums mix with another's, so a result does not depend on how queries are grouped.
#pragma once

#include "device/cpu/kv_store.h"
#include "device/cpu/vector_ops.h"

namespace rollmark::cpu {

/// One head's keys or values in a page, and the ones to be read next, which are prefetched.
struct PageData {
  const std::byte* now;
  const std::byte* next;
};

/// scores[q][slot] = queries[q] . key[slot], for all slots, used or not.
void score_page(const KvShape& shape, PageData keys, ConstRows queries, int query_count,
                Rows scores);

/// Replaces scores[first, last] with exp(score - largest), and the rest of their pages with 0.
/// `scores` starts at a page. Returns the sum.
float softmax_weights(float* scores, int first, int last);

/// sums[q] += weights[q][slot] * value[slot], for the first `slots` slots.
void mix_page(const KvShape& shape, PageData values, int slots, ConstRows weights, int query_count,
              Rows sums);

}  // namespace rollmark::cpu
