#pragma once

#include "device/torch/tensors.h"

namespace rollmark::libtorch {

inline constexpr const char* too_large =
    "The model does not fit. Use --dtype bf16, another device, or a server.";

std::unique_ptr<Blocks> open_blocks(const ModelShape& shape, const Place& place);

}  // namespace rollmark::libtorch
