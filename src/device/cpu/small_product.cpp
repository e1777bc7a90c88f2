#include "device/cpu/small_product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/small_product.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/register_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

struct RightSide {
  ConstRows rows;
  int depth;
  bool adds;

  template <int Height, int Width>
  HWY_INLINE void multiply(ConstRows left, int column, Rows out) const {
    Sums<Height, Width> sums;
    adds ? sums.read(out) : sums.clear();
    for (int k = 0; k < depth; ++k) {
      Vector right[Width];
      HWY_UNROLL(4)
      for (int v = 0; v < Width; ++v)
        right[v] = load(rows.data + k * rows.stride + column + v * lanes);
      sums.add(left, k, right);
    }
    sums.write(out);
  }
};

void product(ConstRows left, ConstRows right, ProductSize size, Rows out, bool adds) {
  // So much of the right side stays in the first cache for all the rows.
  constexpr int depth_at_once = 128;
  for (int first = 0; first < size.depth; first += depth_at_once) {
    const RightSide part{.rows = {right.data + first * right.stride, right.stride},
                         .depth = std::min(depth_at_once, size.depth - first),
                         .adds = adds || first > 0};
    multiply_columns<widest>({left.data + first, left.stride}, size.rows, part, 0, size.columns,
                             out);
  }
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(product);

void add_product(ConstRows left, ConstRows right, ProductSize size, Rows out) {
  HWY_DYNAMIC_DISPATCH(product)(left, right, size, out, /*adds=*/true);
}

void put_product(ConstRows left, ConstRows right, ProductSize size, Rows out) {
  HWY_DYNAMIC_DISPATCH(product)(left, right, size, out, /*adds=*/false);
}

}  // namespace rollmark::cpu
#endif
