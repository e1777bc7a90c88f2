#include "device/cpu/small_product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/small_product.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/register_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

template <typename Words>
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
      HWY_UNROLL(8)
      for (int v = 0; v < Width; ++v)
        right[v] = load(rows.data + k * rows.stride + column + v * lanes);
      sums.template add<Words>(left, k, right);
    }
    sums.write(out);
  }
};

template <typename Words>
void product_of(ConstRows left, ConstRows right, ProductSize size, Rows out, bool adds) {
  // So much of the right side stays in the first cache for all the rows.
  constexpr int depth_at_once = 128;
  for (int first = 0; first < size.depth; first += depth_at_once) {
    const RightSide<Words> part{.rows = {right.data + first * right.stride, right.stride},
                                .depth = std::min(depth_at_once, size.depth - first),
                                .adds = adds || first > 0};
    const ConstRows some{left.data + first, left.stride};
    if (size.rows > 2) {
      multiply_columns<widest>(some, size.rows, part, 0, size.columns, out);
    } else {
      // Wider blocks read the right side more in order, which the CPU fetches twice as fast.
      multiply_columns<2 * widest, 2>(some, size.rows, part, 0, size.columns, out);
    }
  }
}

void product(ConstRows left, ConstRows right, ProductSize size, Rows out, bool adds) {
  if (size.dtype == Dtype::bf16) return product_of<Bf16Words>(left, right, size, out, adds);
  product_of<FloatWords>(left, right, size, out, adds);
}

/// Shuffling the two halves of the vectors together, once for each bit of a lane's number,
/// transposes them.
HWY_INLINE void transpose_square(Vector (&square)[lanes]) {
  HWY_UNROLL(4)
  for (std::size_t round = 1; round < lanes; round *= 2) {
    Vector shuffled[lanes];
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < lanes / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveWholeLower(floats, square[i], square[lanes / 2 + i]);
      shuffled[2 * i + 1] = hn::InterleaveWholeUpper(floats, square[i], square[lanes / 2 + i]);
    }
    std::copy_n(shuffled, lanes, square);
  }
}

void transpose_rows(ConstRows from, int rows, int columns, Rows to) {
  for (int first = 0; first < round_up(rows, column_step); first += lanes) {
    for_each_vector(columns, [&](std::size_t column, std::size_t count) HWY_ATTR {
      Vector square[lanes];
      for (int row = first; row < first + static_cast<int>(lanes); ++row) {
        square[row - first] =
            row < rows ? load(from.data + row * from.stride + column, count) : hn::Zero(floats);
      }
      transpose_square(square);
      for (std::size_t i = 0; i < count; ++i)
        store(square[i], to.data + (column + i) * to.stride + first);
    });
  }
}

void pair_rows(ConstRows from, int rows, int columns, Rows to) {
  const hn::Repartition<hwy::bfloat16_t, Floats> pairs;
  for (int row = 0; row < rows; row += 2, from.data += 2 * from.stride, to.data += to.stride) {
    for (int i = 0; i < columns; i += lanes) {
      const Vector second = row + 1 < rows ? load(from.data + from.stride + i) : hn::Zero(floats);
      const auto halves = hn::OrderedDemote2To(pairs, load(from.data + i), second);
      const auto paired =
          hn::InterleaveWholeLower(pairs, halves, hn::ConcatUpperUpper(pairs, halves, halves));
      store(hn::BitCast(floats, paired), to.data + i);
    }
  }
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(product);
HWY_EXPORT(transpose_rows);
HWY_EXPORT(pair_rows);

void add_product(ConstRows left, ConstRows right, ProductSize size, Rows out) {
  HWY_DYNAMIC_DISPATCH(product)(left, right, size, out, /*adds=*/true);
}

void put_product(ConstRows left, ConstRows right, ProductSize size, Rows out) {
  HWY_DYNAMIC_DISPATCH(product)(left, right, size, out, /*adds=*/false);
}

void transpose_rows(ConstRows from, int rows, int columns, Rows to) {
  HWY_DYNAMIC_DISPATCH(transpose_rows)(from, rows, columns, to);
}

void pair_rows(ConstRows from, int rows, int columns, Rows to) {
  HWY_DYNAMIC_DISPATCH(pair_rows)(from, rows, columns, to);
}

}  // namespace rollmark::cpu
#endif
