// The element-wise kernels that only BERT needs.
#pragma once

#include <span>

namespace rollmark::cpu {

/// row = (row - mean) / sqrt(variance + epsilon) * weight + bias
void layer_norm(float* row, std::span<const float> weight, const float* bias, float epsilon);

/// x = x * the normal distribution's probability of a value below x
void gelu(std::span<float> values);

}  // namespace rollmark::cpu
