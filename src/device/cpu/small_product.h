// Products of matrices that are not packed, on the calling thread.
#pragma once

#include <span>

#include "device/cpu/memory.h"
#include "rollmark/engine.h"

namespace rollmark::cpu {

/// A product's columns are a multiple of this.
inline constexpr int column_step = 16;

struct ProductSize {
  int rows;
  /// In 32-bit words.
  int depth;
  int columns;
  /// A word of either side is one f32, or two bf16 that are neighbours in the depth.
  Dtype dtype = Dtype::f32;
};

/// out += left x right. Each sum grows in the order of the depth, so it has the same bits among any
/// other rows and columns.
void add_product(ConstRows left, ConstRows right, ProductSize size, Rows out);
/// out = left x right
void put_product(ConstRows left, ConstRows right, ProductSize size, Rows out);
/// The same in f32, with a right side of single bf16 numbers whose rows lie end to end.
void put_product_by_bf16(ConstRows left, const std::byte* right, ProductSize size, Rows out);

/// Writes the nearest bf16 of each number, and after all those, the 16 bits that each one lacks.
/// There must be a whole number of steps.
void split_halves(std::span<const float> numbers, std::byte* halves);
/// Gives the numbers back exactly.
void join_halves(const std::byte* halves, std::span<float> numbers);

/// Turns rows into the columns of a right side, and fills the last step of those with zeros.
void transpose_rows(ConstRows from, int rows, int columns, Rows to);
/// Makes a right side in bf16, with a row of words for each two rows. `columns` is a whole number
/// of steps.
void pair_rows(ConstRows from, int rows, int columns, Rows to);

}  // namespace rollmark::cpu
