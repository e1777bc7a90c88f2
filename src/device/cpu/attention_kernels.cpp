#include "device/cpu/attention_kernels.h"

#include <algorithm>
#include <cstdint>

#include "device/cpu/amx/amx_attention.h"
#include "device/cpu/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/attention_kernels.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/register_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

template <typename Stored>
HWY_INLINE Vector load_and_prefetch(const std::byte* const* page, std::size_t offset) {
  __builtin_prefetch(page[pages_ahead] + offset * sizeof(Stored), 0, 2);
  return load(reinterpret_cast<const Stored*>(*page) + offset);
}

/// Its columns are the slots of all pages.
template <typename Stored, typename Words = FloatWords>
struct Keys {
  HeadPages pages;
  /// In words.
  int head_size;

  template <int Height, int Width>
  HWY_INLINE void multiply(ConstRows queries, int column, Rows scores) const {
    Sums<Height, Width> sums;
    sums.clear();
    for (int k = 0; k < head_size; ++k) {
      Vector keys[Width];
      HWY_UNROLL(4)
      for (int v = 0; v < Width; ++v) {
        const std::size_t slot = column + v * lanes;
        keys[v] = load_and_prefetch<Stored>(&pages[slot / page_tokens],
                                            std::size_t{page_tokens} * k + slot % page_tokens);
      }
      sums.template add<Words>(queries, k, keys);
    }
    sums.write(scores);
  }
};

/// Its columns are the numbers of a value.
template <typename Stored, typename Words = FloatWords>
struct Values {
  /// The words of one number on a page.
  static constexpr int depth = std::is_same_v<Words, Bf16Words> ? page_tokens / 2 : page_tokens;

  HeadPages pages;
  std::size_t stride;

  template <int Height, int Width>
  HWY_INLINE void multiply(ConstRows weights, int column, Rows out) const {
    Sums<Height, Width> sums;
    sums.read(out);
    for (const std::byte* const& page : pages) {
      for (int slot = 0; slot < depth; ++slot) {
        Vector values[Width];
        HWY_UNROLL(4)
        for (int v = 0; v < Width; ++v) {
          values[v] = load_and_prefetch<Stored>(&page, slot * stride + column + v * lanes);
        }
        sums.template add<Words>(weights, slot, values);
      }
      weights.data += depth;
    }
    sums.write(out);
  }
};

template <typename Right>
void multiply(QueryRows left, Right right, int columns, Rows out) {
  const ConstRows rows{.data = reinterpret_cast<const float*>(left.data),
                       .stride = static_cast<std::ptrdiff_t>(left.stride / sizeof(float))};
  multiply_columns<widest>(rows, left.count, right, 0, columns, out);
}

void score_pages(const KvShape& shape, HeadPages keys, QueryRows queries, Rows scores) {
  const int slots = static_cast<int>(keys.size()) * page_tokens;
  if (shape.is_paired())
    return multiply(queries, Keys<float, Bf16Words>{keys, shape.head_size / 2}, slots, scores);
  with_stored_type(shape.dtype, [&](auto type) HWY_ATTR {
    multiply(queries, Keys<decltype(type)>{keys, shape.head_size}, slots, scores);
  });
}

/// A few pages at a time, so that they stay in the first cache for all the queries.
template <typename Right>
void mix_as(HeadPages values, int columns, QueryRows weights, Rows sums) {
  for (std::size_t first = 0; first < values.size(); first += pages_ahead) {
    const std::size_t count = std::min<std::size_t>(pages_ahead, values.size() - first);
    const Right some{values.subspan(first, count), static_cast<std::size_t>(columns)};
    multiply(weights, some, columns, sums);
    weights.data += sizeof(float) * pages_ahead * Right::depth;
  }
}

void mix_pages(const KvShape& shape, HeadPages values, QueryRows weights, Rows sums) {
  const int columns = shape.value_stride();
  if (shape.is_paired()) return mix_as<Values<float, Bf16Words>>(values, columns, weights, sums);
  with_stored_type(shape.dtype, [&](auto type) HWY_ATTR {
    mix_as<Values<decltype(type)>>(values, columns, weights, sums);
  });
}

/// Makes the scores on a page -infinity, except those from `first` to `last`.
HWY_INLINE void hide_others(float* scores, int page_start, int first, int last) {
  const hn::RebindToSigned<Floats> integers;
  for (int i = page_start; i < page_start + page_tokens; i += lanes) {
    const auto position = hn::Iota(integers, i);
    const auto is_hidden = hn::Or(hn::Lt(position, hn::Set(integers, first)),
                                  hn::Gt(position, hn::Set(integers, last)));
    const Vector lowest = hn::Neg(hn::Inf(floats));
    store(hn::IfThenElse(hn::RebindMask(floats, is_hidden), lowest, load(scores + i)), scores + i);
  }
}

/// Two chains, since each comparison waits for the one before.
HWY_INLINE Vector largest_of(const float* begin, const float* end) {
  Vector even = load(begin);
  Vector odd = load(end - lanes);
  for (; begin + 2 * lanes <= end; begin += 2 * lanes) {
    even = hn::Max(even, load(begin));
    odd = hn::Max(odd, load(begin + lanes));
  }
  return hn::MaxOfLanes(floats, hn::Max(even, odd));
}

HWY_INLINE void store_weight(Vector weight, float* to) { store(weight, to); }

/// As bf16. It rounds ties up and ignores NaN, which the sum of the weights carries.
HWY_INLINE void store_weight(Vector weight, std::uint16_t* to) {
  const hn::RebindToUnsigned<Floats> words;
  const hn::Rebind<std::uint16_t, Floats> halves;
  const auto rounded = hn::Add(hn::BitCast(words, weight), hn::Set(words, 0x8000));
  hn::StoreU(hn::TruncateTo(halves, hn::ShiftRight<16>(rounded)), halves, to);
}

template <typename Stored>
HWY_INLINE float softmax_as(float* scores, int first, int last) {
  const int begin = first / page_tokens * page_tokens;
  const int end = round_up(last + 1, page_tokens);
  if (first > begin) hide_others(scores, begin, first, last);
  hide_others(scores, end - page_tokens, first, last);
  const Vector best = largest_of(scores + begin, scores + end);

  auto* weights = reinterpret_cast<Stored*>(scores);
  for (int i = 0; i < begin; i += lanes) store_weight(hn::Zero(floats), weights + i);
  Vector sum = hn::Zero(floats);
  for (int i = begin; i < end; i += lanes) {
    const Vector weight = exp_of_negative<sizeof(Stored) == 2>(hn::Sub(load(scores + i), best));
    store_weight(weight, weights + i);
    sum = hn::Add(sum, weight);
  }
  return hn::ReduceSum(floats, sum);
}

float softmax_weights(float* scores, int first, int last, Dtype dtype) {
  if (dtype == Dtype::f32) return softmax_as<float>(scores, first, last);
  return softmax_as<std::uint16_t>(scores, first, last);
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(score_pages);
HWY_EXPORT(mix_pages);
HWY_EXPORT(softmax_weights);

void score_pages(const KvShape& shape, HeadPages keys, QueryRows queries, Rows scores) {
  if (shape.is_paired() && has_amx()) return amx::score_pages(shape, keys, queries, scores);
  HWY_DYNAMIC_DISPATCH(score_pages)(shape, keys, queries, scores);
}

void mix_pages(const KvShape& shape, HeadPages values, QueryRows weights, Rows sums) {
  if (shape.is_paired() && has_amx()) return amx::mix_pages(shape, values, weights, sums);
  HWY_DYNAMIC_DISPATCH(mix_pages)(shape, values, weights, sums);
}

float softmax_weights(float* scores, int first, int last, Dtype dtype) {
  return HWY_DYNAMIC_DISPATCH(softmax_weights)(scores, first, last, dtype);
}

}  // namespace rollmark::cpu
#endif
