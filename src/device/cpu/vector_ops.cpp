#include "device/cpu/vector_ops.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/vector_ops.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

const char* vector_target() {
  return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

void widen(const std::byte* from, Dtype dtype, std::span<float> to) {
  with_stored_type(dtype, [&](auto type) HWY_ATTR {
    const auto* stored = reinterpret_cast<const decltype(type)*>(from);
    for_each_vector(to.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
      store(load(stored + i, count), to.data() + i, count);
    });
  });
}

void narrow_rows(ConstRows from, int rows, int columns, Dtype dtype, std::byte* to,
                 std::size_t stride) {
  with_stored_type(dtype, [&](auto type) HWY_ATTR {
    for (int row = 0; row < rows; ++row) {
      const float* values = from.data + row * from.stride;
      auto* stored = reinterpret_cast<decltype(type)*>(to + row * stride);
      for_each_vector(columns, [=](std::size_t i, std::size_t count)
                                   HWY_ATTR { store(load(values + i, count), stored + i, count); });
    }
  });
}

void copy_rows(ConstRows from, Rows to, int rows, int columns) {
  for (int row = 0; row < rows; ++row, from.data += from.stride, to.data += to.stride) {
    for_each_vector(columns, [&](std::size_t i, std::size_t count) HWY_ATTR {
      store(load(from.data + i, count), to.data + i, count);
    });
  }
}

void add_rows(ConstRows from, Rows to, int rows, int columns) {
  for (int row = 0; row < rows; ++row, from.data += from.stride, to.data += to.stride) {
    for_each_vector(columns, [&](std::size_t i, std::size_t count) HWY_ATTR {
      store(hn::Add(load(to.data + i, count), load(from.data + i, count)), to.data + i, count);
    });
  }
}

void scale_row(std::span<const float> from, float factor, float* to) {
  for_each_vector(from.size(), [=](std::size_t i, std::size_t count) HWY_ATTR {
    store(hn::Mul(load(from.data() + i, count), hn::Set(floats, factor)), to + i, count);
  });
}

void add_products(std::span<const float> left, const float* right, float* to) {
  for_each_vector(left.size(), [=](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector sum =
        hn::MulAdd(load(left.data() + i, count), load(right + i, count), load(to + i, count));
    store(sum, to + i, count);
  });
}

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

void rms_norm(const float* from, std::span<const float> weight, float epsilon, float* to) {
  Vector squares = hn::Zero(floats);
  for_each_vector(weight.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector x = load(from + i, count);
    squares = hn::MulAdd(x, x, squares);
  });
  const float mean = hn::ReduceSum(floats, squares) / static_cast<float>(weight.size());
  const Vector scale = hn::Set(floats, 1.0F / std::sqrt(mean + epsilon));
  for_each_vector(weight.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector normed = hn::Mul(load(from + i, count), scale);
    store(hn::Mul(normed, load(weight.data() + i, count)), to + i, count);
  });
}

void rotate(float* head, const float* cosines, const float* sines, int half) {
  for_each_vector(half, [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector x = load(head + i, count);
    const Vector y = load(head + half + i, count);
    const Vector cosine = load(cosines + i, count);
    const Vector sine = load(sines + i, count);
    store(hn::NegMulAdd(y, sine, hn::Mul(x, cosine)), head + i, count);
    store(hn::MulAdd(x, sine, hn::Mul(y, cosine)), head + half + i, count);
  });
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(vector_target);
HWY_EXPORT(widen);
HWY_EXPORT(narrow_rows);
HWY_EXPORT(copy_rows);
HWY_EXPORT(add_rows);
HWY_EXPORT(scale_row);
HWY_EXPORT(add_products);
HWY_EXPORT(layer_norm);
HWY_EXPORT(rms_norm);
HWY_EXPORT(rotate);

const char* vector_target() { return HWY_DYNAMIC_DISPATCH(vector_target)(); }

void widen(const std::byte* from, Dtype dtype, std::span<float> to) {
  HWY_DYNAMIC_DISPATCH(widen)(from, dtype, to);
}

void narrow(std::span<const float> from, Dtype dtype, std::byte* to) {
  narrow_rows({.data = from.data(), .stride = 0}, 1, static_cast<int>(from.size()), dtype, to, 0);
}

void narrow_rows(ConstRows from, int rows, int columns, Dtype dtype, std::byte* to,
                 std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(narrow_rows)(from, rows, columns, dtype, to, stride);
}

void copy_rows(ConstRows from, Rows to, int rows, int columns) {
  HWY_DYNAMIC_DISPATCH(copy_rows)(from, to, rows, columns);
}

void add_rows(ConstRows from, Rows to, int rows, int columns) {
  HWY_DYNAMIC_DISPATCH(add_rows)(from, to, rows, columns);
}

void scale_row(std::span<const float> from, float factor, float* to) {
  HWY_DYNAMIC_DISPATCH(scale_row)(from, factor, to);
}

void add_products(std::span<const float> left, const float* right, float* to) {
  HWY_DYNAMIC_DISPATCH(add_products)(left, right, to);
}

void layer_norm(float* row, std::span<const float> weight, const float* bias, float epsilon) {
  HWY_DYNAMIC_DISPATCH(layer_norm)(row, weight, bias, epsilon);
}

void rms_norm(const float* from, std::span<const float> weight, float epsilon, float* to) {
  HWY_DYNAMIC_DISPATCH(rms_norm)(from, weight, epsilon, to);
}

void rotate(float* head, const float* cosines, const float* sines, int half) {
  HWY_DYNAMIC_DISPATCH(rotate)(head, cosines, sines, half);
}

}  // namespace rollmark::cpu
#endif
