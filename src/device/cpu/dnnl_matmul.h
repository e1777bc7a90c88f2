#pragma once

#include <memory>

#include "device/cpu/matmul.h"

namespace rollmark::cpu {

/// Multiplies int8 where no kernel of ours does: with AVX2's VNNI, and on Arm.
std::unique_ptr<Matmul> make_dnnl_matmul(int depth, int workers);

}  // namespace rollmark::cpu
