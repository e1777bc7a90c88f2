#include "device/cpu/bounded/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "device/cpu/quantise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/bounded/numbers.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

using bounded::limit;

/// The length of a strand of ones.
constexpr float ones_length = 5.657F;
// The lengths that a strand may have before rounding. Weights get more, since one scale must serve
// the longest of a whole row.
constexpr float input_length = 148;
constexpr float weight_length = 214;
static_assert((input_length + ones_length / 2) * (weight_length + ones_length / 2) < 0x1p15);
static_assert(2 * (2 * limit) * limit < 0x1p15);

HWY_INLINE std::array<float, 2> sum_by_strand(Vector values) {
  const hn::RebindToSigned<Floats> integers;
  const auto is_odd =
      hn::RebindMask(floats, hn::TestBit(hn::Iota(integers, 0), hn::Set(integers, 2)));
  return {hn::ReduceSum(floats, hn::IfThenZeroElse(is_odd, values)),
          hn::ReduceSum(floats, hn::IfThenElseZero(is_odd, values))};
}

/// The finest step that keeps a block within the bounds, as a share of the row's `largest` size.
HWY_INLINE float finest_step(const float* block, float largest, float length) {
  Vector peak = hn::Zero(floats);
  Vector squares = hn::Zero(floats);
  for (int i = 0; i < depth_step; i += lanes) {
    const Vector share = hn::Mul(load(block + i), hn::Set(floats, 1 / largest));
    peak = hn::Max(peak, hn::Abs(share));
    squares = hn::MulAdd(share, share, squares);
  }
  const auto [even, odd] = sum_by_strand(squares);
  return std::max(hn::ReduceMax(floats, peak) / limit, std::sqrt(std::max(even, odd)) / length);
}

/// Returns the sums of the whole numbers, lane by lane.
HWY_INLINE Vector round_block(const float* block, float step, std::int8_t* to) {
  const hn::Rebind<std::int8_t, Floats> bytes;
  Vector sums = hn::Zero(floats);
  for (int i = 0; i < depth_step; i += lanes) {
    const auto whole = hn::NearestInt(hn::Mul(load(block + i), hn::Set(floats, 1 / step)));
    hn::StoreU(hn::DemoteTo(bytes, whole), bytes, to + i);
    sums = hn::Add(sums, hn::ConvertTo(floats, whole));
  }
  return sums;
}

float round_input(std::span<const float> row, float largest, std::byte* to) {
  const int blocks = static_cast<int>(row.size() / depth_step);
  // The factors of all strands add up to less than 2^16, so that a row's sum fits 32 bits.
  const int top_factor = std::clamp((1 << 15) / blocks - 1, 1, 1024);
  const float unit = ones_length / input_length / static_cast<float>(top_factor);
  auto* first = reinterpret_cast<bounded::InputBlock*>(to);
  // In two loops, so that the CPU overlaps the long chains of several blocks.
  for (std::size_t i = 0; i < row.size(); i += depth_step) {
    const float factor = std::floor(finest_step(&row[i], largest, input_length) / unit) + 1;
    first[i / depth_step].factor.fill(static_cast<std::int16_t>(factor));
  }
  for (std::size_t i = 0; i < row.size(); i += depth_step) {
    bounded::InputBlock* block = first + i / depth_step;
    const auto factor = static_cast<float>(block->factor[0]);
    const Vector sums = round_block(&row[i], factor * unit * largest, block->numbers.data());
    const auto [even, odd] = sum_by_strand(sums);
    block->start = {static_cast<std::int16_t>(-limit * static_cast<int>(even)),
                    static_cast<std::int16_t>(-limit * static_cast<int>(odd))};
  }
  return unit * largest;
}

float round_weights(std::span<const float> row, float largest, std::byte* to) {
  float step = 1.0F / limit;
  for (std::size_t i = 0; i < row.size(); i += depth_step) {
    step = std::max(step, finest_step(&row[i], largest, weight_length));
  }
  for (std::size_t i = 0; i < row.size(); i += depth_step) {
    round_block(&row[i], step * largest, reinterpret_cast<std::int8_t*>(to) + i);
  }
  return step * largest;
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {
namespace {

HWY_EXPORT(round_input);
HWY_EXPORT(round_weights);

template <typename Round>
float turn_and_round(std::span<float> row, std::byte* to, const Round& round) {
  const float largest = turn(row);
  if (!std::isfinite(largest)) return std::numeric_limits<float>::quiet_NaN();
  constexpr float smallest_with_normal_steps = 1e-30F;
  const float step = round(row, std::max(largest, smallest_with_normal_steps), to);
  return largest == 0 ? 0 : step / turn_stretch;
}

}  // namespace

float bounded::quantise_input(std::span<float> row, std::byte* to) {
  return turn_and_round(row, to, HWY_DYNAMIC_DISPATCH(round_input));
}

float bounded::quantise_weights(std::span<float> row, std::byte* to) {
  return turn_and_round(row, to, HWY_DYNAMIC_DISPATCH(round_weights));
}

}  // namespace rollmark::cpu
#endif
