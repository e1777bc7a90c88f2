#include "device/torch/workspace.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include "device/torch/recurrence.h"

namespace rollmark::libtorch {

const Tensor& Workspace::take(Buffer buffer, at::IntArrayRef sizes, at::ScalarType dtype) {
  Held& held = buffers_[static_cast<int>(buffer)];
  if (held.last_view.defined() && held.last_view.sizes() == sizes) return held.last_view;
  const std::int64_t count = c10::multiply_integers(sizes);
  if (!held.memory.defined() || held.memory.numel() < count) {
    // Growing costs all graphs, so there is room to spare, above all in the small buffers.
    constexpr std::int64_t small = 1 << 20;
    held = {};
    ++generation_;
    held.memory = at::empty({count + std::max(count / 4, std::min(3 * count, small))},
                            place_.options().dtype(dtype));
  }
  return held.last_view = held.memory.narrow(0, 0, count).view(sizes);
}

std::size_t Workspace::page_bytes() const {
  return c10::elementSize(place_.dtype) * shape_.attention_layers() * page_tokens * 2 *
         shape_.kv_heads * shape_.head_size;
}

std::size_t Workspace::state_bytes() const {
  return sizeof(float) * shape_.recurrent.layers * Recurrence::state_floats(shape_.recurrent);
}

// The number of states follows from that of the pages.
void Workspace::reserve_cache(int pages, int states) {
  if (!cache_.empty() && cache_.front().size(0) == pages) return;
  cache_.clear();
  states_.clear();
  ++generation_;
  try {
    std::vector<Tensor> layers(shape_.attention_layers());
    for (Tensor& layer : layers) {
      layer = at::empty({pages, std::int64_t{2} * shape_.kv_heads, page_tokens, shape_.head_size},
                        place_.options());
    }
    std::vector<Tensor> recurrent(shape_.recurrent.layers);
    for (Tensor& layer : recurrent)
      layer = at::empty({states, Recurrence::state_floats(shape_.recurrent)},
                        place_.in_f32().options());
    cache_ = std::move(layers);
    states_ = std::move(recurrent);
  } catch (const c10::OutOfMemoryError&) {
    throw DeviceFull("The device has no memory left for a cache. Free some.", pages);
  }
}

void Workspace::release() {
  buffers_ = {};
  cache_.clear();
  states_.clear();
  ++generation_;
}

}  // namespace rollmark::libtorch
