#pragma once

#include <memory>

#include "device/cpu/matmul.h"

namespace rollmark::cpu {

/// Multiplies the numbers of `bounded/numbers.h`.
std::unique_ptr<Matmul> make_bounded_matmul(int depth, int workers);

}  // namespace rollmark::cpu
