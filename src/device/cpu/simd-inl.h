// Shared by the kernels. Highway includes this once for each instruction set.
#if defined(ROLLMARK_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ROLLMARK_SIMD_INL_H
#undef ROLLMARK_SIMD_INL_H
#else
#define ROLLMARK_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <numbers>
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
/// It is within 3e-7, or if rough, within 6e-5.
template <bool IsRough = false>
HWY_INLINE Vector exp_of_negative(Vector x) {
  // x = n ln 2 + rest. Adding the shifter rounds n, and leaves the exponent of 2^n in the low bits.
  const Vector shifter = hn::Set(floats, 0x1.8p23F + 127);
  const Vector shifted = hn::MulAdd(x, hn::Set(floats, std::numbers::log2e_v<float>), shifter);
  const Vector n = hn::Sub(shifted, shifter);
  const Vector rest = hn::NegMulAdd(n, hn::Set(floats, std::numbers::ln2_v<float>), x);
  const hn::RebindToUnsigned<Floats> bits;
  const Vector power = hn::BitCast(floats, hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));

  constexpr float taylor[] = {1, 1, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720};
  constexpr int degree = IsRough ? 4 : 6;
  Vector series = hn::Set(floats, taylor[degree]);
  HWY_UNROLL(6)
  for (int i = degree - 1; i >= 0; --i)
    series = hn::MulAdd(series, rest, hn::Set(floats, taylor[i]));
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(floats, -80.0F)), hn::Mul(series, power));
}

/// Calls `work` with a value of the type in which a Dtype is stored.
template <typename Work>
HWY_INLINE void with_stored_type(Dtype dtype, const Work& work) {
  if (dtype == Dtype::f32) {
    work(float{});
  } else if (dtype == Dtype::bf16) {
    work(hwy::bfloat16_t{});
  } else {
    HWY_ASSERT(dtype == Dtype::f16);
    work(hwy::float16_t{});
  }
}

}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
