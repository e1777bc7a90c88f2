#pragma once

#include <cstddef>
#include <vector>

#include "device/batch.h"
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
};

/// The memory behind the pages. For each layer and head, a page has its keys as
/// [head_size][slot], so that one vector holds a number of many keys, and then its values as
/// [slot][value_stride].
class KvStore {
 public:
  explicit KvStore(KvShape shape) : shape_(shape) {}

  const KvShape& shape() const { return shape_; }

  /// Takes the memory for a batch's pages, and makes its copies.
  void prepare(const Batch& batch);

  /// Stores one head of a row. Threads may store different rows or heads at the same time.
  void store(const BatchRow& row, int layer, int head, const float* key, const float* value) const;

  std::byte* keys(PageId page, int layer, int head) const;
  std::byte* values(PageId page, int layer, int head) const;

 private:
  void add_page();

  KvShape shape_;
  std::vector<Memory> slabs_;
  std::vector<std::byte*> pages_;
};

}  // namespace rollmark::cpu
