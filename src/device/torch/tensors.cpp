#include "device/torch/tensors.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cstring>

namespace rollmark::libtorch {
namespace {

/// In place if it is in memory, and otherwise read into the host's.
Tensor tensor_of(const SavedTensor& saved) {
  const at::TensorOptions type(scalar_type(saved.dtype));
  if (saved.address != nullptr) {
    const at::Device owner =
        saved.gpu < 0 ? at::kCPU : at::Device(at::kCUDA, static_cast<at::DeviceIndex>(saved.gpu));
    void* address = const_cast<void*>(saved.address);
    if (saved.pieces.empty())
      return at::from_blob(address, {saved.rows, saved.columns}, type.device(owner));
    const std::int64_t each = std::int64_t{saved.rows} * saved.columns / std::ssize(saved.pieces);
    return at::from_blob(address, {std::ranges::max(saved.pieces) + 1, each}, type.device(owner))
        .index_select(0, Place{owner, at::kLong}.upload(saved.pieces))
        .view({saved.rows, saved.columns});
  }
  const Tensor host = at::empty({saved.rows, saved.columns}, type);
  saved.read(0, {static_cast<std::byte*>(host.data_ptr()), host.nbytes()});
  return host;
}

}  // namespace

Tensor Place::load(const SavedTensor& saved) const {
  return tensor_of(saved).to(options(), /*non_blocking=*/false, /*copy=*/saved.address != nullptr);
}

void Place::wait() const { at::zeros({1}, options()).cpu(); }

Tensor Place::staged(const void* numbers, std::int64_t count, at::ScalarType type) const {
  const Tensor host = at::empty({count}, at::TensorOptions(type).pinned_memory(device.is_cuda()));
  if (count > 0) std::memcpy(host.data_ptr(), numbers, host.nbytes());
  return host;
}

Tensor Place::upload(const void* numbers, std::int64_t count, at::ScalarType type) const {
  return staged(numbers, count, type).to(device, type, /*non_blocking=*/true);
}

at::ScalarType scalar_type(Dtype dtype) {
  if (dtype == Dtype::int8)
    throw Error(ErrorCode::usage, "int8 runs only on the device cpu. Use --dtype bf16.");
  if (dtype == Dtype::f32) return at::kFloat;
  return dtype == Dtype::bf16 ? at::kBFloat16 : at::kHalf;
}

Linear::Linear(const Place& place, const std::vector<const SavedLayer*>& layers) {
  const SavedLayer& first = **layers.begin();
  std::int64_t rows = 0;
  for (const SavedLayer* layer : layers) rows += layer->weight.rows;
  weight_ = at::empty({rows, first.weight.columns}, place.options());
  if (first.bias) bias_ = at::empty({rows}, place.options());
  std::int64_t start = 0;
  for (const SavedLayer* layer : layers) {
    const std::int64_t count = layer->weight.rows;
    weight_.narrow(0, start, count).copy_(tensor_of(layer->weight));
    if (layer->bias) bias_.narrow(0, start, count).copy_(tensor_of(*layer->bias).view({-1}));
    start += count;
  }
}

void Linear::operator()(const Tensor& input, Tensor out) const {
  if (bias_.defined()) {
    at::addmm_out(out, bias_, input, weight_.t());
  } else {
    at::mm_out(out, input, weight_.t());
  }
}

Tensor Linear::operator()(const Tensor& input) const {
  const Tensor out = at::empty({input.size(0), outputs()}, weight_.options());
  (*this)(input, out);
  return out;
}

void soft_cap(const Tensor& values, float cap) {
  if (cap != 0) values.div_(cap).tanh_().mul_(cap);
}

// PyTorch has a product with a wider result only for CUDA.
void multiply_exactly(const Tensor& input, const Tensor& table, Tensor out) {
  if (table.is_cuda() && table.scalar_type() != at::kFloat) {
    at::mm_out(out, input, table.t(), at::kFloat);
  } else {
    at::mm_out(out, input.to(at::kFloat), table.to(at::kFloat).t());
  }
}

}  // namespace rollmark::libtorch
