#include "device/cpu/attention_kernels.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/attention_kernels.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

/// Six rows of this many vectors fit the registers, with room for the operands.
constexpr int widest = lanes == 16 ? 4 : 2;
constexpr int tallest = 6;

/// The right-hand side of a small product: `depth` rows, `stride` apart.
template <typename Stored>
struct Operand {
  const Stored* data;
  const Stored* upcoming;
  std::ptrdiff_t stride;
  int depth;
};

/// out (+)= left x right, for Height rows and Width vectors of columns, held in registers.
template <int Height, int Width, bool Accumulate, typename Stored>
HWY_INLINE void multiply_block(ConstRows left, Operand<Stored> right, Rows out) {
  Vector sums[Height][Width];
  HWY_UNROLL(6)
  for (int row = 0; row < Height; ++row) {
    HWY_UNROLL(4)
    for (int v = 0; v < Width; ++v) {
      sums[row][v] = Accumulate ? load(out.data + row * out.stride + v * lanes) : hn::Zero(floats);
    }
  }
  for (int k = 0; k < right.depth; ++k) {
    Vector columns[Width];
    HWY_UNROLL(4)
    for (int v = 0; v < Width; ++v) {
      const std::ptrdiff_t offset = k * right.stride + v * lanes;
      columns[v] = load(right.data + offset);
      if (v * lanes * sizeof(Stored) % 64 == 0) hwy::Prefetch(right.upcoming + offset);
    }
    HWY_UNROLL(6)
    for (int row = 0; row < Height; ++row) {
      const Vector factor = hn::Set(floats, left.data[row * left.stride + k]);
      HWY_UNROLL(4)
      for (int v = 0; v < Width; ++v) sums[row][v] = hn::MulAdd(factor, columns[v], sums[row][v]);
    }
  }
  HWY_UNROLL(6)
  for (int row = 0; row < Height; ++row) {
    HWY_UNROLL(4)
    for (int v = 0; v < Width; ++v) store(sums[row][v], out.data + row * out.stride + v * lanes);
  }
}

/// Covers the rows with blocks of Height, and what is left with lower ones.
template <int Height, int Width, bool Accumulate, typename Stored>
void multiply_rows(ConstRows left, int rows, Operand<Stored> right, Rows out) {
  for (; rows >= Height; rows -= Height) {
    multiply_block<Height, Width, Accumulate>(left, right, out);
    left.data += Height * left.stride;
    out.data += Height * out.stride;
  }
  if constexpr (Height > 1) {
    if (rows > 0) multiply_rows<Height - 1, Width, Accumulate>(left, rows, right, out);
  }
}

/// Covers the columns, a whole number of vectors, in the same way.
template <int Width, bool Accumulate, typename Stored>
void multiply(ConstRows left, int rows, Operand<Stored> right, int columns, Rows out) {
  constexpr int step = Width * lanes;
  for (; columns >= step; columns -= step) {
    multiply_rows<tallest, Width, Accumulate>(left, rows, right, out);
    right.data += step;
    right.upcoming += step;
    out.data += step;
  }
  if constexpr (Width > 1) {
    if (columns > 0) multiply<1, Accumulate>(left, rows, right, columns, out);
  }
}

template <typename Stored>
Operand<Stored> operand(PageData page, int stride, int depth) {
  return {.data = reinterpret_cast<const Stored*>(page.now),
          .upcoming = reinterpret_cast<const Stored*>(page.next),
          .stride = stride,
          .depth = depth};
}

void score_page(const KvShape& shape, PageData keys, ConstRows queries, int query_count,
                Rows scores) {
  constexpr int width = std::min<int>(widest, page_tokens / lanes);
  with_stored_type(shape.dtype, [&](auto type) HWY_ATTR {
    const auto right = operand<decltype(type)>(keys, page_tokens, shape.head_size);
    multiply<width, false>(queries, query_count, right, page_tokens, scores);
  });
}

void mix_page(const KvShape& shape, PageData values, int slots, ConstRows weights, int query_count,
              Rows sums) {
  with_stored_type(shape.dtype, [&](auto type) HWY_ATTR {
    const auto right = operand<decltype(type)>(values, shape.value_stride(), slots);
    multiply<widest, true>(weights, query_count, right, shape.value_stride(), sums);
  });
}

float softmax_weights(float* scores, int first, int last) {
  constexpr float lowest = -std::numeric_limits<float>::infinity();
  const int begin = first / page_tokens * page_tokens;
  const int end = divide_up(last + 1, page_tokens) * page_tokens;
  std::fill(scores + begin, scores + first, lowest);
  std::fill(scores + last + 1, scores + end, lowest);

  Vector best = hn::Set(floats, lowest);
  for (int i = begin; i < end; i += lanes) best = hn::Max(best, load(scores + i));
  best = hn::MaxOfLanes(floats, best);

  Vector sum = hn::Zero(floats);
  for (int i = begin; i < end; i += lanes) {
    const Vector weight = exp_of_negative(hn::Sub(load(scores + i), best));
    store(weight, scores + i);
    sum = hn::Add(sum, weight);
  }
  return hn::ReduceSum(floats, sum);
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(score_page);
HWY_EXPORT(mix_page);
HWY_EXPORT(softmax_weights);

void score_page(const KvShape& shape, PageData keys, ConstRows queries, int query_count,
                Rows scores) {
  HWY_DYNAMIC_DISPATCH(score_page)(shape, keys, queries, query_count, scores);
}

void mix_page(const KvShape& shape, PageData values, int slots, ConstRows weights, int query_count,
              Rows sums) {
  HWY_DYNAMIC_DISPATCH(mix_page)(shape, values, slots, weights, query_count, sums);
}

float softmax_weights(float* scores, int first, int last) {
  return HWY_DYNAMIC_DISPATCH(softmax_weights)(scores, first, last);
}

}  // namespace rollmark::cpu
#endif
