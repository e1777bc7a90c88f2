#pragma once

#include <map>

#include "device/torch/tensors.h"
#include "device/torch/tiles.h"

namespace rollmark::libtorch {

/// The cache of keys and values, and attention over it. The cache grows as pages come into use.
class PagedAttention {
 public:
  PagedAttention(const ModelShape& shape, const Place& place);

  std::size_t page_bytes() const;

  /// Makes the batch's copies, and plans its attention.
  void prepare(const Batch& batch, std::span<const BatchRow> rows);
  /// Stores `keys_values`, rows x 2 kv_heads x size, and gives each row's attention, with its heads
  /// end to end. `queries` is rows x query_heads x size.
  Tensor apply(int layer, int window, const Tensor& queries, const Tensor& keys_values);
  /// Frees the cache.
  void clear();

 private:
  void grow(const Batch& batch);
  void copy_pages(const Batch& batch, std::span<const BatchRow> rows);
  void find_slots(std::span<const BatchRow> rows);
  void plan(std::span<const BatchRow> rows);
  const Tensor& bias_for(int window);

  const ModelShape& shape_;
  Place place_;
  int page_count_ = 0;
  /// For each layer: pages x slots x 2 kv_heads x size. A spare page comes first, and takes the
  /// rows that are not to be stored.
  std::vector<Tensor> layers_;

  Tiles tiles_;
  Tensor slots_;
  Tensor tile_rows_;
  Tensor tile_pages_;
  Tensor places_;
  Tensor distances_;
  /// For each size of window.
  std::map<int, Tensor> biases_;
};

}  // namespace rollmark::libtorch
