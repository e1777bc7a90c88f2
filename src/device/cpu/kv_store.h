#pragma once

#include <cstddef>
#include <vector>

#include "device/batch.h"
#include "device/cpu/compute_pool.h"
#include "device/cpu/memory.h"
#include "rollmark/engine.h"

namespace rollmark::cpu {

struct KvShape {
  int layers;
  int heads;
  int head_size;
  Dtype dtype;

  /// A row of values is padded to whole vectors.
  int value_stride() const { return divide_up(head_size, 16) * 16; }
  std::size_t page_bytes() const;
  /// Of one head on one page.
  std::size_t key_bytes() const;

  /// Whether attention multiplies bf16 numbers, which the CPU reads in pairs.
  bool is_paired() const;
  /// The type in which queries and attention's weights are multiplied.
  Dtype operand_dtype() const { return is_paired() ? Dtype::bf16 : Dtype::f32; }
};

/// The memory behind the pages. For each layer and head, a page has its keys as
/// [head_size][slot], so that one vector holds a number of many keys, and then its values as
/// [slot][value_stride]. If paired, they are [head_size / 2][slot][2] and [slot / 2][head_size][2].
/// Every stored value is finite, so a weight of 0 hides a slot.
class KvStore {
 public:
  explicit KvStore(KvShape shape)
      : shape_(shape), head_bytes_(shape.page_bytes() / shape.layers / shape.heads) {}

  const KvShape& shape() const { return shape_; }

  /// Takes the memory for a batch's pages, and makes its copies.
  void prepare(const Batch& batch, ComputePool& pool);

  /// Stores one head of a row. Threads may store different rows or heads at the same time.
  void store(const BatchRow& row, int layer, int head, const float* key, const float* value) const;
  /// Starts to fetch what `store` will write to: a key touches every cache line of its page's keys.
  void prefetch_slot(const BatchRow& row, int layer, int head) const {
    prefetch(keys(row.pages[row.position / page_tokens], layer, head), head_bytes_);
  }

  /// The head's values follow its keys.
  std::byte* keys(PageId page, int layer, int head) const {
    return pages_[page] + (layer * shape_.heads + head) * head_bytes_;
  }

 private:
  void add_page();

  KvShape shape_;
  std::size_t head_bytes_;
  std::vector<Memory> slabs_;
  std::vector<std::byte*> pages_;
  int zeroed_ = 0;
};

}  // namespace rollmark::cpu
