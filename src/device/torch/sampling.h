#pragma once

#include "device/torch/tensors.h"

namespace rollmark::libtorch {

/// Draws as the CPU's sampler does, but for processors. `logits` is f32, with a row for each
/// request. Each row of the result has the token, its log-probability, and the likeliest token's.
Tensor sample(const Tensor& logits, std::span<const LogitsRequest> wanted, const Place& place);

}  // namespace rollmark::libtorch
