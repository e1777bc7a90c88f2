#pragma once

#include "device/cpu/compute_pool.h"
#include "device/device.h"

namespace rollmark::cpu {

/// A row's result has the same bits in any batch and on any number of threads.
std::unique_ptr<Blocks> open_blocks(const ModelShape& shape, Dtype dtype, ComputePool& pool);

}  // namespace rollmark::cpu
