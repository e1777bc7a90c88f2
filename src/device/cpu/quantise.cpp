#include "device/cpu/quantise.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "device/cpu/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/quantise.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> integers;
constexpr std::size_t block_vectors = depth_step / lanes;

/// The steps of the fast Walsh-Hadamard transform whose partners lie in one vector.
HWY_INLINE Vector turn_lanes(Vector x) {
  const auto lane = hn::Iota(integers, 0);
  HWY_UNROLL(4)
  for (int gap = 1; gap < static_cast<int>(lanes); gap *= 2) {
    const auto bit = hn::Set(integers, gap);
    const Vector partner = hn::TableLookupLanes(x, hn::IndicesFromVec(floats, hn::Xor(lane, bit)));
    const auto is_second = hn::RebindMask(floats, hn::TestBit(lane, bit));
    const Vector sign = hn::IfThenElse(is_second, hn::Set(floats, -1.0F), hn::Set(floats, 1.0F));
    x = hn::MulAdd(sign, x, partner);
  }
  return x;
}

/// Returns the largest size among the results, as bits: they order NaN above all numbers.
HWY_INLINE auto turn_block(float* block) {
  Vector x[block_vectors];
  for (std::size_t v = 0; v < block_vectors; ++v) x[v] = turn_lanes(load(block + v * lanes));
  HWY_UNROLL(4)
  for (std::size_t gap = 1; gap < block_vectors; gap *= 2) {
    for (std::size_t v = 0; v < block_vectors; ++v) {
      if ((v & gap) != 0) continue;
      const Vector difference = hn::Sub(x[v], x[v + gap]);
      x[v] = hn::Add(x[v], x[v + gap]);
      x[v + gap] = difference;
    }
  }
  auto largest = hn::Zero(integers);
  for (std::size_t v = 0; v < block_vectors; ++v) {
    store(x[v], block + v * lanes);
    largest = hn::Max(largest, hn::BitCast(integers, hn::Abs(x[v])));
  }
  return largest;
}

float turn(std::span<float> row) {
  auto sizes = hn::Zero(integers);
  for (std::size_t i = 0; i < row.size(); i += depth_step) {
    sizes = hn::Max(sizes, turn_block(&row[i]));
  }
  return hwy::BitCastScalar<float>(hn::ReduceMax(integers, sizes));
}

float quantise(std::span<float> row, int offset, std::byte* to) {
  const float largest = turn(row);
  if (!std::isfinite(largest)) return std::numeric_limits<float>::quiet_NaN();
  const float step = std::max(largest / int8_limit, std::numeric_limits<float>::min());

  const hn::RebindToUnsigned<Floats> words;
  const hn::Rebind<std::uint8_t, Floats> bytes;
  const Vector inverse = hn::Set(floats, 1 / step);
  for (std::size_t i = 0; i < row.size(); i += lanes) {
    const auto whole = hn::NearestInt(hn::Mul(load(&row[i]), inverse));
    const auto shifted = hn::BitCast(words, hn::Add(whole, hn::Set(integers, offset)));
    hn::StoreU(hn::TruncateTo(bytes, shifted), bytes, reinterpret_cast<std::uint8_t*>(to) + i);
  }
  return largest == 0 ? 0 : step / turn_stretch;  // A denormal scale would be slow.
}

void dequantise(Rows tile, std::span<const float> row_scales, ColumnScales column_scales,
                int columns) {
  for (int i = 0; i < columns; i += lanes) {
    const auto excess = hn::LoadU(integers, column_scales.excess + i);
    const Vector scales = load(column_scales.scales + i);
    float* sums = tile.data + i;
    for (const float row_scale : row_scales) {
      const auto sum = hn::Sub(hn::BitCast(integers, load(sums)), excess);
      store(hn::Mul(hn::ConvertTo(floats, sum), hn::Mul(scales, hn::Set(floats, row_scale))), sums);
      sums += tile.stride;
    }
  }
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(turn);
HWY_EXPORT(quantise);
HWY_EXPORT(dequantise);

float turn(std::span<float> row) { return HWY_DYNAMIC_DISPATCH(turn)(row); }

float quantise(std::span<float> row, int offset, std::byte* to) {
  return HWY_DYNAMIC_DISPATCH(quantise)(row, offset, to);
}

void dequantise(Rows tile, std::span<const float> row_scales, ColumnScales column_scales,
                int columns) {
  HWY_DYNAMIC_DISPATCH(dequantise)(tile, row_scales, column_scales, columns);
}

}  // namespace rollmark::cpu
#endif
