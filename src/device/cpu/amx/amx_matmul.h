#pragma once

#include <memory>

#include "device/cpu/matmul.h"

namespace rollmark::cpu {

/// For bf16 or int8 on both sides. Unlike oneDNN's product, it fetches the next panel from memory
/// while it multiplies by this one, and costs next to nothing to call.
std::unique_ptr<Matmul> make_amx_matmul(int depth, Dtype dtype, int workers);

}  // namespace rollmark::cpu
