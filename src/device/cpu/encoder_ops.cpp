#include "device/cpu/encoder_ops.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/encoder_ops.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

void layer_norm(float* row, std::span<const float> weight, const float* bias, float epsilon) {
  const auto size = static_cast<float>(weight.size());
  Vector sum = hn::Zero(floats);
  for_each_vector(weight.size(), [&](std::size_t i, std::size_t count)
                                     HWY_ATTR { sum = hn::Add(sum, load(row + i, count)); });
  const Vector mean = hn::Set(floats, hn::ReduceSum(floats, sum) / size);

  Vector squares = hn::Zero(floats);
  for_each_vector(weight.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector gap = hn::MaskedSub(hn::FirstN(floats, count), load(row + i, count), mean);
    squares = hn::MulAdd(gap, gap, squares);
  });
  const float variance = hn::ReduceSum(floats, squares) / size;
  const Vector scale = hn::Set(floats, 1.0F / std::sqrt(variance + epsilon));
  for_each_vector(weight.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector normed = hn::Mul(hn::Sub(load(row + i, count), mean), scale);
    const Vector scaled = hn::MulAdd(normed, load(weight.data() + i, count), load(bias + i, count));
    store(scaled, row + i, count);
  });
}

/// The normal distribution's probability of a value above |x|, to within 1e-7, by formula 26.2.17
/// of Abramowitz and Stegun.
HWY_INLINE Vector normal_tail(Vector x) {
  const Vector one = hn::Set(floats, 1.0F);
  const Vector t = hn::Div(one, hn::MulAdd(hn::Abs(x), hn::Set(floats, 0.2316419F), one));
  Vector series = hn::Set(floats, 1.330274429F);
  for (const float factor : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F}) {
    series = hn::MulAdd(series, t, hn::Set(floats, factor));
  }
  const Vector bell = exp_of_negative(hn::Mul(hn::Mul(x, x), hn::Set(floats, -0.5F)));
  return hn::Mul(hn::Mul(series, t), hn::Mul(bell, hn::Set(floats, 0.3989422804F)));
}

void gelu(std::span<float> values) {
  for_each_vector(values.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector x = load(values.data() + i, count);
    const Vector share = hn::Mul(x, normal_tail(x));
    store(hn::IfThenElse(hn::IsNegative(x), share, hn::Sub(x, share)), values.data() + i, count);
  });
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(layer_norm);
HWY_EXPORT(gelu);

void layer_norm(float* row, std::span<const float> weight, const float* bias, float epsilon) {
  HWY_DYNAMIC_DISPATCH(layer_norm)(row, weight, bias, epsilon);
}

void gelu(std::span<float> values) { HWY_DYNAMIC_DISPATCH(gelu)(values); }

}  // namespace rollmark::cpu
#endif
