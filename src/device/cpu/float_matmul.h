#pragma once

#include <memory>

#include "device/cpu/matmul.h"

namespace rollmark::cpu {

/// f32 rows times weights in f32, bf16 or f16.
std::unique_ptr<Matmul> make_float_matmul(int depth, Dtype weights, int workers);

}  // namespace rollmark::cpu
