#pragma once

#include <memory>

#include "device/cpu/matmul.h"

namespace rollmark::cpu {

/// Whether oneDNN has a kernel for it on this CPU.
bool is_supported(Precision precision);

std::unique_ptr<Matmul> make_dnnl_matmul(int depth, Precision precision, int workers);

}  // namespace rollmark::cpu
