// The heart of a matrix product. Highway includes this once for each instruction set.
#if defined(ROLLMARK_REGISTER_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ROLLMARK_REGISTER_BLOCK_INL_H
#undef ROLLMARK_REGISTER_BLOCK_INL_H
#else
#define ROLLMARK_REGISTER_BLOCK_INL_H
#endif

#include "device/batch.h"
#include "device/cpu/memory.h"
#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {

/// Six rows of this many vectors fit the registers, with room for the operands.
inline constexpr int widest = lanes == 16 ? 4 : 2;
inline constexpr int tallest = 6;

/// Whether the next block of `rows` needs this height. Blocks are as even as they can be, because
/// a low one has too few sums to keep the multipliers busy.
constexpr bool needs_height(int rows, int height) {
  return rows > (height - 1) * divide_up(rows, height);
}

// The ways to multiply 32-bit words, and add the results to a sum.

/// A word is one f32.
struct FloatWords {
  static HWY_INLINE void add(Vector& sum, Vector left, Vector right) {
    sum = hn::MulAdd(left, right, sum);
  }
};

// These are assembly, so that they need no build of all the kernels for a further target.
#if HWY_TARGET == HWY_AVX3
#define ROLLMARK_DOT(name) asm(name " %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw))
#else
#define ROLLMARK_DOT(name) sum = left = right, __builtin_trap()
#endif

/// A word is two bf16. Only where `has_dot_product(Dtype::bf16)`.
struct Bf16Words {
  static HWY_INLINE void add(Vector& sum, Vector left, Vector right) { ROLLMARK_DOT("vdpbf16ps"); }
};

/// A word is four bytes, unsigned on the left, and a sum is an int32. Only where
/// `has_dot_product(Dtype::int8)`.
struct Int8Words {
  static HWY_INLINE void add(Vector& sum, Vector left, Vector right) { ROLLMARK_DOT("vpdpbusd"); }
};

#undef ROLLMARK_DOT

/// Height rows of Width vectors of sums, held in registers.
template <typename Sum, int Height, int Width>
struct Registers {
  Sum at[Height][Width];

  template <typename Visit>
  HWY_INLINE void for_each(const Visit& visit) {
    HWY_UNROLL(6)
    for (int row = 0; row < Height; ++row) {
      HWY_UNROLL(8)
      for (int v = 0; v < Width; ++v) visit(at[row][v], row, v);
    }
  }
};

template <int Height, int Width>
struct Sums : Registers<Vector, Height, Width> {
  using Registers<Vector, Height, Width>::for_each;

  HWY_INLINE void clear() {
    for_each([](Vector& sum, int, int) HWY_ATTR { sum = hn::Zero(floats); });
  }

  HWY_INLINE void read(Rows from) {
    for_each([&](Vector& sum, int row, int v)
                 HWY_ATTR { sum = load(from.data + row * from.stride + v * lanes); });
  }

  /// Adds one column of `left` times one row of vectors.
  template <typename Words = FloatWords>
  HWY_INLINE void add(ConstRows left, int column, const Vector (&right)[Width]) {
    for_each([&](Vector& sum, int row, int v) HWY_ATTR {
      Words::add(sum, hn::Set(floats, left.data[row * left.stride + column]), right[v]);
    });
  }

  HWY_INLINE void write(Rows to) {
    for_each([&](Vector& sum, int row, int v)
                 HWY_ATTR { store(sum, to.data + row * to.stride + v * lanes); });
  }
};

/// Covers the rows with blocks of Height, and then with lower ones.
template <int Height, int Width, typename Right>
void multiply_rows(ConstRows left, int rows, Right right, int column, Rows out) {
  for (; needs_height(rows, Height); rows -= Height) {
    right.template multiply<Height, Width>(left, column, {out.data + column, out.stride});
    left.data += Height * left.stride;
    out.data += Height * out.stride;
  }
  if constexpr (Height > 1) {
    if (rows > 0) multiply_rows<Height - 1, Width>(left, rows, right, column, out);
  }
}

/// Covers the columns from `column` on, a whole number of vectors, in the same way.
template <int Width, int Height = tallest, typename Right>
void multiply_columns(ConstRows left, int rows, Right right, int column, int end, Rows out) {
  for (constexpr int step = Width * lanes; column + step <= end; column += step) {
    multiply_rows<Height, Width>(left, rows, right, column, out);
  }
  if constexpr (Width > 1) multiply_columns<Width / 2, Height>(left, rows, right, column, end, out);
}

}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
