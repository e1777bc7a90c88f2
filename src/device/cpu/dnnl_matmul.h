#pragma once

#include <memory>

#include "device/cpu/matmul.h"

namespace rollmark::cpu {

/// bf16 times bf16, or int8 times int8.
std::unique_ptr<Matmul> make_dnnl_matmul(int depth, Dtype dtype, int workers);

}  // namespace rollmark::cpu
