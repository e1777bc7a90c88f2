// Element-wise kernels. Each row's result is independent of the other rows.
#pragma once

#include <cstddef>
#include <span>

#include "device/cpu/memory.h"
#include "rollmark/engine.h"

namespace rollmark::cpu {

/// The instruction set that the kernels run on.
const char* vector_target();

void widen(const std::byte* from, Dtype dtype, std::span<float> to);
void narrow(std::span<const float> from, Dtype dtype, std::byte* to);

/// `stride` is the bytes from one row of `to` to the next.
void narrow_rows(ConstRows from, int rows, int columns, Dtype dtype, std::byte* to,
                 std::size_t stride);

void copy_rows(ConstRows from, Rows to, int rows, int columns);
/// to += from
void add_rows(ConstRows from, Rows to, int rows, int columns);
/// to = from * factor. `to` may be `from`.
void scale_row(std::span<const float> from, float factor, float* to);
/// to[i] += left[i] * right[i]
void add_products(std::span<const float> left, const float* right, float* to);

/// row = (row - mean) / sqrt(variance + epsilon) * weight + bias
void layer_norm(float* row, std::span<const float> weight, const float* bias, float epsilon);
/// to = from / sqrt(mean(from^2) + epsilon) * weight. `to` may be `from`.
void rms_norm(const float* from, std::span<const float> weight, float epsilon, float* to);

/// Turns each pair (head[i], head[half + i]) by the angle with the given cosine and sine.
void rotate(float* head, const float* cosines, const float* sines, int half);

}  // namespace rollmark::cpu
