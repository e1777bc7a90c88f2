// Products of f32 matrices that are not packed, on the calling thread.
#pragma once

#include "device/cpu/memory.h"

namespace rollmark::cpu {

/// A product's columns are a multiple of this.
inline constexpr int column_step = 16;

struct ProductSize {
  int rows;
  int depth;
  int columns;
};

/// out += left x right. Each sum grows in the order of the depth, so it has the same bits among any
/// other rows and columns.
void add_product(ConstRows left, ConstRows right, ProductSize size, Rows out);
/// out = left x right
void put_product(ConstRows left, ConstRows right, ProductSize size, Rows out);

}  // namespace rollmark::cpu
