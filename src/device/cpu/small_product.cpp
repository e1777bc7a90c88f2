#include "device/cpu/small_product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/small_product.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/register_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

template <typename Words, typename Stored>
struct RightSide {
  const Stored* data;
  std::ptrdiff_t stride;
  int depth;
  bool adds;

  template <int Height, int Width>
  HWY_INLINE void multiply(ConstRows left, int column, Rows out) const {
    Sums<Height, Width> sums;
    adds ? sums.read(out) : sums.clear();
    for (int k = 0; k < depth; ++k) {
      Vector right[Width];
      HWY_UNROLL(8)
      for (int v = 0; v < Width; ++v) right[v] = load(data + k * stride + column + v * lanes);
      sums.template add<Words>(left, k, right);
    }
    sums.write(out);
  }
};

template <typename Words, typename Stored>
void product_of(ConstRows left, const Stored* right, std::ptrdiff_t stride, ProductSize size,
                Rows out, bool adds) {
  // So much of the right side stays in the first cache for all the rows.
  constexpr int depth_at_once = 128;
  for (int first = 0; first < size.depth; first += depth_at_once) {
    const RightSide<Words, Stored> part{.data = right + first * stride,
                                        .stride = stride,
                                        .depth = std::min(depth_at_once, size.depth - first),
                                        .adds = adds || first > 0};
    const ConstRows some{left.data + first, left.stride};
    if (size.rows > 2) {
      multiply_columns<widest>(some, size.rows, part, 0, size.columns, out);
    } else {
      // Wider blocks read the right side more in order, which the CPU fetches twice as fast.
      multiply_columns<2 * widest, 2>(some, size.rows, part, 0, size.columns, out);
    }
  }
}

void product(ConstRows left, ConstRows right, ProductSize size, Rows out, bool adds) {
  if (size.dtype == Dtype::bf16)
    return product_of<Bf16Words>(left, right.data, right.stride, size, out, adds);
  product_of<FloatWords>(left, right.data, right.stride, size, out, adds);
}

void product_by_bf16(ConstRows left, const std::byte* right, ProductSize size, Rows out) {
  const auto* numbers = reinterpret_cast<const hwy::bfloat16_t*>(right);
  product_of<FloatWords>(left, numbers, size.columns, size, out, /*adds=*/false);
}

constexpr hn::RebindToUnsigned<Floats> words;
constexpr hn::Rebind<std::uint16_t, Floats> half_words;
/// Added to a number's bits, it makes their upper half the nearest bf16.
constexpr std::uint32_t rounding = 0x8000;

void split_halves(std::span<const float> numbers, std::byte* halves) {
  auto* upper = reinterpret_cast<std::uint16_t*>(halves);
  for (std::size_t i = 0; i < numbers.size(); i += lanes) {
    const auto bits = hn::Add(hn::BitCast(words, load(&numbers[i])), hn::Set(words, rounding));
    hn::StoreU(hn::TruncateTo(half_words, hn::ShiftRight<16>(bits)), half_words, upper + i);
    hn::StoreU(hn::TruncateTo(half_words, hn::Xor(bits, hn::Set(words, rounding))), half_words,
               upper + numbers.size() + i);
  }
}

// The lower half is a signed difference from the bf16, so zeros stand for 0.
void join_halves(const std::byte* halves, std::span<float> numbers) {
  const hn::RebindToSigned<Floats> integers;
  const hn::RebindToSigned<decltype(half_words)> differences;
  const auto* upper = reinterpret_cast<const std::int16_t*>(halves);
  for (std::size_t i = 0; i < numbers.size(); i += lanes) {
    const auto high = hn::PromoteTo(integers, hn::LoadU(differences, upper + i));
    const auto low = hn::PromoteTo(integers, hn::LoadU(differences, upper + numbers.size() + i));
    store(hn::BitCast(floats, hn::Add(hn::ShiftLeft<16>(high), low)), &numbers[i]);
  }
}

/// Shuffling the two halves of the vectors together, once for each bit of a lane's number,
/// transposes them.
HWY_INLINE void transpose_square(Vector (&square)[lanes]) {
  HWY_UNROLL(4)
  for (std::size_t round = 1; round < lanes; round *= 2) {
    Vector shuffled[lanes];
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < lanes / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveWholeLower(floats, square[i], square[lanes / 2 + i]);
      shuffled[2 * i + 1] = hn::InterleaveWholeUpper(floats, square[i], square[lanes / 2 + i]);
    }
    std::copy_n(shuffled, lanes, square);
  }
}

void transpose_rows(ConstRows from, int rows, int columns, Rows to) {
  for (int first = 0; first < round_up(rows, column_step); first += lanes) {
    for_each_vector(columns, [&](std::size_t column, std::size_t count) HWY_ATTR {
      Vector square[lanes];
      for (int row = first; row < first + static_cast<int>(lanes); ++row) {
        square[row - first] =
            row < rows ? load(from.data + row * from.stride + column, count) : hn::Zero(floats);
      }
      transpose_square(square);
      for (std::size_t i = 0; i < count; ++i)
        store(square[i], to.data + (column + i) * to.stride + first);
    });
  }
}

void pair_rows(ConstRows from, int rows, int columns, Rows to) {
  const hn::Repartition<hwy::bfloat16_t, Floats> pairs;
  for (int row = 0; row < rows; row += 2, from.data += 2 * from.stride, to.data += to.stride) {
    for (int i = 0; i < columns; i += lanes) {
      const Vector second = row + 1 < rows ? load(from.data + from.stride + i) : hn::Zero(floats);
      const auto halves = hn::OrderedDemote2To(pairs, load(from.data + i), second);
      const auto paired =
          hn::InterleaveWholeLower(pairs, halves, hn::ConcatUpperUpper(pairs, halves, halves));
      store(hn::BitCast(floats, paired), to.data + i);
    }
  }
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {

HWY_EXPORT(product);
HWY_EXPORT(product_by_bf16);
HWY_EXPORT(split_halves);
HWY_EXPORT(join_halves);
HWY_EXPORT(transpose_rows);
HWY_EXPORT(pair_rows);

void add_product(ConstRows left, ConstRows right, ProductSize size, Rows out) {
  HWY_DYNAMIC_DISPATCH(product)(left, right, size, out, /*adds=*/true);
}

void put_product(ConstRows left, ConstRows right, ProductSize size, Rows out) {
  HWY_DYNAMIC_DISPATCH(product)(left, right, size, out, /*adds=*/false);
}

void put_product_by_bf16(ConstRows left, const std::byte* right, ProductSize size, Rows out) {
  HWY_DYNAMIC_DISPATCH(product_by_bf16)(left, right, size, out);
}

void split_halves(std::span<const float> numbers, std::byte* halves) {
  HWY_DYNAMIC_DISPATCH(split_halves)(numbers, halves);
}

void join_halves(const std::byte* halves, std::span<float> numbers) {
  HWY_DYNAMIC_DISPATCH(join_halves)(halves, numbers);
}

void transpose_rows(ConstRows from, int rows, int columns, Rows to) {
  HWY_DYNAMIC_DISPATCH(transpose_rows)(from, rows, columns, to);
}

void pair_rows(ConstRows from, int rows, int columns, Rows to) {
  HWY_DYNAMIC_DISPATCH(pair_rows)(from, rows, columns, to);
}

}  // namespace rollmark::cpu
#endif
