#include "device/cpu/nonlinearities.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/nonlinearities.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector with_sigmoid(Vector value, Vector gate) {
  const Vector small = exp_of_negative(hn::Neg(hn::Abs(gate)));
  const Vector top = hn::IfThenElse(hn::IsNegative(gate), hn::Mul(value, small), value);
  return hn::Div(top, hn::Add(hn::Set(floats, 1.0F), small));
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

template <Nonlinearity Function>
HWY_INLINE Vector value_of(Vector x) {
  if constexpr (Function == Nonlinearity::gelu) {
    const Vector share = hn::Mul(x, normal_tail(x));
    return hn::IfThenElse(hn::IsNegative(x), share, hn::Sub(x, share));
  } else if constexpr (Function == Nonlinearity::gelu_tanh) {
    // (1 + tanh y) / 2 is the sigmoid of 2y.
    constexpr float slope = 1.5957691216F;
    const Vector factor =
        hn::MulAdd(hn::Mul(x, x), hn::Set(floats, slope * 0.044715F), hn::Set(floats, slope));
    return with_sigmoid(x, hn::Mul(x, factor));
  } else {
    return with_sigmoid(x, x);
  }
}

template <Nonlinearity Function>
void gate_rows_with(Rows tile, int rows, int half) {
  for (int row = 0; row < rows; ++row, tile.data += tile.stride) {
    for_each_vector(half, [&](std::size_t i, std::size_t count) HWY_ATTR {
      const Vector gate = value_of<Function>(load(tile.data + i, count));
      store(hn::Mul(gate, load(tile.data + half + i, count)), tile.data + i, count);
    });
  }
}

void gate_rows(Nonlinearity function, Rows tile, int rows, int half) {
  using enum Nonlinearity;
  if (function == silu) return gate_rows_with<silu>(tile, rows, half);
  if (function == gelu) return gate_rows_with<gelu>(tile, rows, half);
  gate_rows_with<gelu_tanh>(tile, rows, half);
}

void gelu(std::span<float> values) {
  for_each_vector(values.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    store(value_of<Nonlinearity::gelu>(load(values.data() + i, count)), values.data() + i, count);
  });
}

void times_sigmoid(std::span<float> values, const float* gates) {
  for_each_vector(values.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector gated = with_sigmoid(load(values.data() + i, count), load(gates + i, count));
    store(gated, values.data() + i, count);
  });
}

void soft_cap(std::span<float> values, float cap) {
  const Vector one = hn::Set(floats, 1.0F);
  for_each_vector(values.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector x = load(values.data() + i, count);
    const Vector small = exp_of_negative(hn::Mul(hn::Abs(x), hn::Set(floats, -2 / cap)));
    const Vector tanh = hn::Div(hn::Sub(one, small), hn::Add(one, small));
    store(hn::CopySign(hn::Mul(tanh, hn::Set(floats, cap)), x), values.data() + i, count);
  });
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(gate_rows);
HWY_EXPORT(gelu);
HWY_EXPORT(times_sigmoid);
HWY_EXPORT(soft_cap);

void gate_rows(Nonlinearity function, Rows tile, int rows, int half) {
  HWY_DYNAMIC_DISPATCH(gate_rows)(function, tile, rows, half);
}

void gelu(std::span<float> values) { HWY_DYNAMIC_DISPATCH(gelu)(values); }

void times_sigmoid(std::span<float> values, const float* gates) {
  HWY_DYNAMIC_DISPATCH(times_sigmoid)(values, gates);
}

void soft_cap(std::span<float> values, float cap) { HWY_DYNAMIC_DISPATCH(soft_cap)(values, cap); }

}  // namespace rollmark::cpu
#endif
