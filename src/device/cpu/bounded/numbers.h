// int8 for a CPU without VNNI, whose instruction for bytes gives sums of only 16 bits.
//
// Widening each such sum would cost as much as the product. So the numbers are bounded in length,
// and by the Cauchy-Schwarz inequality the sum over a whole strand fits. A block of 64 numbers has
// two strands: its even pairs, and its odd pairs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "device/cpu/matmul.h"

namespace rollmark::cpu::bounded {

/// The largest size of a number. The instruction wants one side unsigned, so the weights are packed
/// with this added, and it saturates past two products of 2 * limit * limit.
inline constexpr int limit = 90;

/// A row of inputs is a run of these. The pairs have one member for each strand.
struct InputBlock {
  std::array<std::int8_t, depth_step> numbers;
  /// Where the sums start, modulo 2^16, so that the weights' offset drops out.
  std::array<std::int16_t, 2> start;
  /// The block's scale, as a multiple of the row's.
  std::array<std::int16_t, 2> factor;
};

constexpr std::size_t input_bytes(std::size_t depth) {
  return depth / depth_step * sizeof(InputBlock);
}

/// Each turns `row` in place and returns what a 1 stands for, as `quantise` does.
float quantise_input(std::span<float> row, std::byte* to);
float quantise_weights(std::span<float> row, std::byte* to);

}  // namespace rollmark::cpu::bounded
