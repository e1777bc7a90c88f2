#pragma once

#include <span>
#include <vector>

#include "device/batch.h"
#include "device/cpu/activations.h"
#include "device/cpu/compute_pool.h"
#include "device/cpu/kv_store.h"
#include "device/cpu/memory.h"
#include "device/model_data.h"

namespace rollmark::cpu {

struct AttentionLayer {
  int layer;
  AttentionForm form;
  /// Where a row of the queries has the gates of its heads, if it has any.
  std::optional<int> first_gate{};
};

/// Causal attention over the paged cache. Neighbouring rows that share a page, as the samples of
/// one prompt or the tokens of one chunk do, attend to it together, so it is read once.
class Attention {
 public:
  Attention(ComputePool& pool, const KvStore& cache, int query_heads);
  ~Attention();

  /// Each row of `queries` starts with its query heads.
  void apply(std::span<const BatchRow> rows, const AttentionLayer& layer, const Matrix& queries,
             Activations& output);

 private:
  class Block;

  ComputePool& pool_;
  const KvStore& cache_;
  int query_heads_;
  /// One for each worker.
  std::vector<Block> blocks_;
};

}  // namespace rollmark::cpu
