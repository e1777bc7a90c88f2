#include "device/torch/tensors.h"

#include <ATen/DeviceAccelerator.h>
#include <ATen/SDPBackend.h>
#include <ATen/ops/_fused_sdp_choice.h>
#include <ATen/ops/_scaled_dot_product_efficient_attention.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/zeros.h>

#include <cstring>
#include <limits>

namespace rollmark::libtorch {

Tensor Place::load(const SavedTensor& saved) const {
  const Tensor host = at::empty({saved.rows, saved.columns}, scalar_type(saved.dtype));
  saved.read(0, {static_cast<std::byte*>(host.data_ptr()), host.nbytes()});
  return host.to(options());
}

void Place::release_reserve() const {
  if (device.is_cuda()) at::accelerator::emptyCache();
}

Tensor Place::upload(const void* numbers, std::int64_t count, at::ScalarType type) const {
  const Tensor host = at::empty({count}, at::TensorOptions(type).pinned_memory(device.is_cuda()));
  if (count > 0) std::memcpy(host.data_ptr(), numbers, host.nbytes());
  return host.to(device, type, /*non_blocking=*/true);
}

at::ScalarType scalar_type(Dtype dtype) {
  if (dtype == Dtype::int8)
    throw Error(ErrorCode::usage, "int8 runs only on the device cpu. Use --dtype bf16.");
  if (dtype == Dtype::f32) return at::kFloat;
  return dtype == Dtype::bf16 ? at::kBFloat16 : at::kHalf;
}

Linear::Linear(const Place& place, std::initializer_list<const SavedLayer*> layers) {
  std::vector<Tensor> weights;
  std::vector<Tensor> biases;
  for (const SavedLayer* layer : layers) {
    weights.push_back(place.load(layer->weight));
    if (layer->bias) biases.push_back(place.load_vector(*layer->bias));
  }
  weight_ = at::cat(weights);
  if (!biases.empty()) bias_ = at::cat(biases);
}

Tensor Linear::operator()(const Tensor& input) const {
  return at::linear(input.to(weight_.scalar_type()), weight_, bias_);
}

Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values, const Tensor& bias) {
  const Tensor whole_bias =
      bias.expand({queries.size(0), queries.size(1), queries.size(2), keys.size(2)});
  // Left to itself, PyTorch may pick cuDNN, which compiles a kernel for each new shape.
  constexpr auto cudnn = static_cast<std::int64_t>(at::SDPBackend::cudnn_attention);
  if (at::_fused_sdp_choice(queries, keys, values, whole_bias) == cudnn) {
    return std::get<0>(at::_scaled_dot_product_efficient_attention(queries, keys, values,
                                                                   whole_bias,
                                                                   /*compute_log_sumexp=*/false));
  }
  return at::scaled_dot_product_attention(queries, keys, values, whole_bias);
}

Tensor bias_of(const Tensor& is_seen, const Place& place) {
  return at::zeros(is_seen.sizes(), place.options())
      .masked_fill_(is_seen.logical_not(), -std::numeric_limits<double>::infinity());
}

}  // namespace rollmark::libtorch
