// int8, with one scale for each row of inputs and of weights. `bounded/` refines it.
//
// A few channels of a transformer's activations are a hundred times the rest, and would take a
// row's whole range. So each block of 64 numbers is first turned by a Hadamard matrix, which
// spreads an outlier over its block. Both sides are turned alike, which leaves their product as it
// was. It needs no sample data, and no row depends on another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "device/cpu/memory.h"

namespace rollmark::cpu {

/// The Hadamard matrix of size 64 stretches a vector by this much.
inline constexpr float turn_stretch = 8;

/// Turns `row`, a whole number of blocks, in place. Returns the largest size in it, NaN above all.
float turn(std::span<float> row);

inline constexpr int int8_limit = 127;

/// Turns `row`, and writes it as whole numbers within `int8_limit` of `offset`. Returns what a 1
/// stands for: NaN if the row is not finite.
float quantise(std::span<float> row, int offset, std::byte* to);

/// What turns the sums of some columns back into floats.
struct ColumnScales {
  const float* scales;
  /// What the inputs' offset adds to each column's sum.
  const std::int32_t* excess;
};

/// Replaces the int32 sums in `tile` by floats. `columns` is a multiple of 16.
void dequantise(Rows tile, std::span<const float> row_scales, ColumnScales column_scales,
                int columns);

}  // namespace rollmark::cpu
