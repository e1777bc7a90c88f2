#include "device/cpu/logit_ops.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/logit_ops.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

float largest(std::span<const float> values) {
  const Vector lowest = hn::Set(floats, -std::numeric_limits<float>::infinity());
  Vector best = lowest;
  auto has_nan = hn::MaskFalse(floats);
  for_each_vector(values.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    // This is the first pass, so the logits may still be in memory.
    __builtin_prefetch(values.data() + i + 1024, 0, 2);
    const Vector x = hn::IfThenElse(hn::FirstN(floats, count), load(&values[i], count), lowest);
    has_nan = hn::Or(has_nan, hn::IsNaN(x));
    best = hn::Max(best, x);
  });
  if (!hn::AllFalse(floats, has_nan)) return std::numeric_limits<float>::quiet_NaN();
  return hn::ReduceMax(floats, best);
}

template <bool Writes>
HWY_INLINE double exponentials(std::span<const float> logits, float shift, float scale,
                               float* weights, double* block_sums) {
  double total = 0;
  for (std::size_t start = 0; start < logits.size(); start += weight_block) {
    Vector sum = hn::Zero(floats);
    const std::size_t size = std::min(weight_block, logits.size() - start);
    for_each_vector(size, [&](std::size_t i, std::size_t count) HWY_ATTR {
      const Vector shifted = hn::Sub(load(&logits[start + i], count), hn::Set(floats, shift));
      const Vector weight = exp_of_negative(hn::Mul(shifted, hn::Set(floats, scale)));
      if constexpr (Writes) store(weight, weights + start + i, count);
      sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(floats, count), weight));
    });
    const float block_sum = hn::ReduceSum(floats, sum);
    if constexpr (Writes) block_sums[start / weight_block] = block_sum;
    total += block_sum;
  }
  return total;
}

double exponentiate(std::span<const float> logits, float shift, float scale, float* weights,
                    double* block_sums) {
  return exponentials<true>(logits, shift, scale, weights, block_sums);
}

double sum_of_exponentials(std::span<const float> logits, float shift, float scale) {
  return exponentials<false>(logits, shift, scale, nullptr, nullptr);
}

double drop_below(std::span<const float> keys, float floor, float* weights, double* block_sums) {
  double total = 0;
  for (std::size_t start = 0; start < keys.size(); start += weight_block) {
    Vector sum = hn::Zero(floats);
    const std::size_t size = std::min(weight_block, keys.size() - start);
    for_each_vector(size, [&](std::size_t i, std::size_t count) HWY_ATTR {
      const auto stays = hn::Ge(load(&keys[start + i], count), hn::Set(floats, floor));
      const Vector weight = hn::IfThenElseZero(stays, load(weights + start + i, count));
      store(weight, weights + start + i, count);
      sum = hn::Add(sum, weight);
    });
    block_sums[start / weight_block] = hn::ReduceSum(floats, sum);
    total += block_sums[start / weight_block];
  }
  return total;
}

std::size_t copy_at_least(std::span<const float> values, float floor, float* to) {
  std::size_t copied = 0;
  for_each_vector(values.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vector x = load(&values[i], count);
    const auto stays = hn::And(hn::FirstN(floats, count), hn::Ge(x, hn::Set(floats, floor)));
    store(hn::Compress(x, stays), to + copied);
    copied += hn::CountTrue(floats, stays);
  });
  return copied;
}

Split split_at(std::span<float> values, float pivot, float* above) {
  Split split;
  for (std::size_t start = 0; start < values.size(); start += weight_block) {
    Vector sum = hn::Zero(floats);
    const std::size_t size = std::min(weight_block, values.size() - start);
    for_each_vector(size, [&](std::size_t i, std::size_t count) HWY_ATTR {
      const Vector x = load(&values[start + i], count);
      const auto is_present = hn::FirstN(floats, count);
      const auto is_above = hn::And(is_present, hn::Gt(x, hn::Set(floats, pivot)));
      const auto is_below = hn::And(is_present, hn::Lt(x, hn::Set(floats, pivot)));
      store(hn::Compress(x, is_above), above + split.above);
      store(hn::Compress(x, is_below), values.data() + split.below);
      split.above += hn::CountTrue(floats, is_above);
      split.below += hn::CountTrue(floats, is_below);
      sum = hn::Add(sum, hn::IfThenElseZero(is_above, x));
    });
    split.sum_above += hn::ReduceSum(floats, sum);
  }
  return split;
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(largest);
HWY_EXPORT(exponentiate);
HWY_EXPORT(drop_below);
HWY_EXPORT(sum_of_exponentials);
HWY_EXPORT(copy_at_least);
HWY_EXPORT(split_at);

float largest(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(largest)(values); }

double exponentiate(std::span<const float> logits, float shift, float scale, float* weights,
                    double* block_sums) {
  return HWY_DYNAMIC_DISPATCH(exponentiate)(logits, shift, scale, weights, block_sums);
}

double sum_of_exponentials(std::span<const float> logits, float shift, float scale) {
  return HWY_DYNAMIC_DISPATCH(sum_of_exponentials)(logits, shift, scale);
}

double drop_below(std::span<const float> keys, float floor, float* weights, double* block_sums) {
  return HWY_DYNAMIC_DISPATCH(drop_below)(keys, floor, weights, block_sums);
}

std::size_t copy_at_least(std::span<const float> values, float floor, float* to) {
  return HWY_DYNAMIC_DISPATCH(copy_at_least)(values, floor, to);
}

Split split_at(std::span<float> values, float pivot, float* above) {
  return HWY_DYNAMIC_DISPATCH(split_at)(values, pivot, above);
}

}  // namespace rollmark::cpu
#endif
