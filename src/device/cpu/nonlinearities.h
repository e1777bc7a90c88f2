// Element-wise functions. Each number's result is independent of the others.
#pragma once

#include <span>

#include "device/cpu/memory.h"
#include "device/model_data.h"

namespace rollmark::cpu {

/// In each row, x[i] = f(x[i]) * x[half + i] for i below `half`.
void gate_rows(Nonlinearity function, Rows tile, int rows, int half);

/// x = x * the normal distribution's probability of a value below x
void gelu(std::span<float> values);

/// values[i] *= sigmoid(gates[i]). `gates` may be the values, which gives their SiLU.
void times_sigmoid(std::span<float> values, const float* gates);

/// x = cap * tanh(x / cap)
void soft_cap(std::span<float> values, float cap);

}  // namespace rollmark::cpu
