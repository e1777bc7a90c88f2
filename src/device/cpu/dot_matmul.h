#pragma once

#include <memory>

#include "device/cpu/matmul.h"

namespace rollmark::cpu {

/// Multiplies bf16 or int8 with AVX-512's dot products. Only where `has_dot_product(dtype)`.
std::unique_ptr<Matmul> make_dot_matmul(int depth, Dtype dtype, int workers);

}  // namespace rollmark::cpu
