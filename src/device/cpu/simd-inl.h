// Shared by the kernels. Highway includes this once for each instruction set.
#if defined(ROLLMARK_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ROLLMARK_SIMD_INL_H
#undef ROLLMARK_SIMD_INL_H
#else
#define ROLLMARK_SIMD_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <type_traits>

#include "rollmark/engine.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats floats;
inline constexpr std::size_t lanes = hn::MaxLanes(floats);

/// Loads `count` numbers as floats, with zeros after them.
template <typename Stored>
HWY_INLINE Vector load(const Stored* from, std::size_t count = lanes) {
  const hn::Rebind<Stored, Floats> stored;
  const auto raw = count == lanes ? hn::LoadU(stored, from) : hn::LoadN(stored, from, count);
  if constexpr (std::is_same_v<Stored, float>) {
    return raw;
  } else {
    return hn::PromoteTo(floats, raw);
  }
}

/// Stores the first `count` lanes, rounded to the nearest value of their type.
template <typename Stored>
HWY_INLINE void store(Vector values, Stored* to, std::size_t count = lanes) {
  const hn::Rebind<Stored, Floats> stored;
  hn::Vec<decltype(stored)> raw;
  if constexpr (std::is_same_v<Stored, float>) {
    raw = values;
  } else {
    raw = hn::DemoteTo(stored, values);
  }
  if (count == lanes) {
    hn::StoreU(raw, stored, to);
  } else {
    hn::StoreN(raw, stored, to, count);
  }
}

/// Calls `step(offset, count)` for each vector of an array, the last of which may be short.
template <typename Step>
HWY_INLINE void for_each_vector(std::size_t size, const Step& step) {
  std::size_t offset = 0;
  for (; offset + lanes <= size; offset += lanes) step(offset, lanes);
  if (offset < size) step(offset, size - offset);
}

/// e^x for x <= 0. Results too small to matter are 0, because denormal numbers are slow.
HWY_INLINE Vector exp_of_negative(Vector x) {
  const Vector floor = hn::Set(floats, -80.0F);
  const auto vanishes = hn::Lt(x, floor);
  return hn::IfThenZeroElse(vanishes, hn::Exp(floats, hn::IfThenElse(vanishes, floor, x)));
}

/// Calls `work` with a value of the type in which a Dtype is stored.
template <typename Work>
HWY_INLINE void with_stored_type(Dtype dtype, const Work& work) {
  if (dtype == Dtype::f32) {
    work(float{});
  } else if (dtype == Dtype::bf16) {
    work(hwy::bfloat16_t{});
  } else {
    work(hwy::float16_t{});
  }
}

}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
