#pragma once

#include <array>

#include "device/torch/tensors.h"

namespace rollmark::libtorch {

enum class Buffer : std::uint8_t {
  upload,
  state,
  input,
  change,
  result,
  frequencies,
  angles,
  projected,
  queries,
  attended,
  logs,
  inner,
  gated,
  outputs,
  logits,
  summaries,
  draws,
};

/// The cache, and the tensors of a pass. They keep their addresses, so that graphs stay valid.
/// What it frees goes back to PyTorch's allocator, which it never flushes.
class Workspace {
 public:
  Workspace(const ModelShape& shape, const Place& place) : shape_(shape), place_(place) {}

  /// A buffer that has to grow loses its content.
  const Tensor& take(Buffer buffer, at::IntArrayRef sizes, at::ScalarType dtype);

  std::size_t page_bytes() const;
  std::size_t state_bytes() const;
  /// The cache loses its content if it had another size.
  void reserve_cache(int pages, int states);
  /// Pages x 2 kv_heads x slots x head size: in a page, the keys and then the values.
  const Tensor& cache(int layer) const { return cache_[layer]; }
  /// f32, a row for each recurrent state.
  const Tensor& states(int layer) const { return states_[layer]; }

  void release();
  /// Changes whenever an address does.
  int generation() const { return generation_; }

 private:
  struct Held {
    Tensor memory;
    Tensor last_view;
  };

  const ModelShape& shape_;
  Place place_;
  std::array<Held, static_cast<int>(Buffer::draws) + 1> buffers_;
  /// A tensor for each layer, since those fit the blocks that a trainer has freed.
  std::vector<Tensor> cache_;
  std::vector<Tensor> states_;
  int generation_ = 0;
};

}  // namespace rollmark::libtorch
