#include "device/cpu/bounded/bounded_matmul.h"

#include <cstring>

#include "device/batch.h"
#include "device/cpu/bounded/numbers.h"
#include "device/cpu/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/bounded/bounded_matmul.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/register_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::Repartition<std::int32_t, Floats> words;
constexpr hn::Repartition<std::int16_t, Floats> halves;
/// For sums that wrap around.
constexpr hn::Repartition<std::uint16_t, Floats> residues;
constexpr hn::Repartition<std::uint8_t, Floats> bytes;
constexpr hn::Repartition<std::int8_t, Floats> signed_bytes;

constexpr std::ptrdiff_t strip = widest * lanes;
/// A word of a strip holds this many depths.
constexpr std::ptrdiff_t quad = 4;
constexpr std::ptrdiff_t lookahead_bytes = 8 << 10;

using StripFetcher = Fetcher<strip * quad>;

/// One block of some rows, and the sums that it adds to.
struct Operands {
  const std::byte* input;
  std::ptrdiff_t input_stride;
  const std::uint8_t* weights;
  /// They are int32.
  Rows sums;
  /// The first block finds no sums there.
  bool is_first;

  const bounded::InputBlock& block(int row) const {
    return *reinterpret_cast<const bounded::InputBlock*>(input + row * input_stride);
  }
};

/// Repeats four bytes over a vector.
template <typename Tag>
HWY_INLINE auto repeat(Tag tag, const void* from) {
  std::int32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return hn::BitCast(tag, hn::Set(words, word));
}

/// Without this, GCC keeps two copies of each sum, and spills most of them at every step.
HWY_INLINE void keep_in_register([[maybe_unused]] hn::Vec<decltype(residues)>& sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : "+v"(sum.raw));
#endif
}

/// Adds one block's products, Height rows at a time and then the rest.
template <int Height>
void add_block(Operands at, int rows, StripFetcher fetcher) {
  for (; needs_height(rows, Height); rows -= Height) {
    Registers<hn::Vec<decltype(residues)>, Height, widest> strands;
    strands.for_each([&](auto& sum, int row, int)
                         HWY_ATTR { sum = repeat(residues, &at.block(row).start); });
    HWY_UNROLL(8)
    for (int k = 0; k < depth_step; k += quad) {
      fetcher.advance();
      strands.for_each([&](auto& sum, int row, int v) HWY_ATTR {
        const auto weights = hn::LoadU(bytes, at.weights + k * strip + v * lanes * quad);
        const auto numbers = repeat(signed_bytes, &at.block(row).numbers[k]);
        const auto pairs = hn::SatWidenMulPairwiseAdd(halves, weights, numbers);
        sum = hn::Add(sum, hn::BitCast(residues, pairs));
        keep_in_register(sum);
      });
    }
    strands.for_each([&](auto& sum, int row, int v) HWY_ATTR {
      float* to = at.sums.data + row * at.sums.stride + v * lanes;
      const auto factor = repeat(halves, &at.block(row).factor);
      const auto wide = hn::WidenMulPairwiseAdd(words, hn::BitCast(halves, sum), factor);
      const auto before = at.is_first ? hn::Zero(words) : hn::BitCast(words, load(to));
      store(hn::BitCast(floats, hn::Add(before, wide)), to);
    });
    at.input += Height * at.input_stride;
    at.sums.data += Height * at.sums.stride;
  }
  if constexpr (Height > 1) {
    if (rows > 0) add_block<Height - 1>(at, rows, fetcher);
  }
}

int strip_columns() { return strip; }

void multiply_panel(const std::byte* input, int rows, const std::byte* panel, int depth,
                    Rows sums) {
  const auto stride = static_cast<std::ptrdiff_t>(row_stride(bounded::input_bytes(depth)));
  const std::size_t step = divide_up(strip * quad, divide_up(rows, tallest));
  for (int column = 0; column < StripMatmul::panel_width; column += strip) {
    for (int k = 0; k < depth; k += depth_step, panel += strip * depth_step) {
      const Operands at{.input = input + bounded::input_bytes(k),
                        .input_stride = stride,
                        .weights = reinterpret_cast<const std::uint8_t*>(panel),
                        .sums = {sums.data + column, sums.stride},
                        .is_first = k == 0};
      add_block<tallest>(at, rows, {.next = panel + lookahead_bytes, .step = step});
    }
  }
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {
namespace {

HWY_EXPORT(strip_columns);
HWY_EXPORT(multiply_panel);

/// The sums are exact, so they are the same at any height.
class BoundedMatmul final : public StripMatmul {
 public:
  BoundedMatmul(int depth, int workers) : StripMatmul(workers), depth_(depth) {}

  std::size_t panel_bytes() const override { return std::size_t{panel_width} * depth_; }

  void pack(const std::byte* rows, std::byte* panel) const override {
    const int strip = HWY_DYNAMIC_DISPATCH(strip_columns)();
    pack_strips<std::uint32_t>(rows, {.columns = panel_width, .depth = depth_ / 4, .strip = strip},
                               panel);
    for (std::uint8_t& weight : std::span(reinterpret_cast<std::uint8_t*>(panel), panel_bytes())) {
      weight += bounded::limit;
    }
  }

 private:
  void put_sums(int rows, const std::byte* input, const std::byte* panel, Rows to) const override {
    HWY_DYNAMIC_DISPATCH(multiply_panel)(input, rows, panel, depth_, to);
  }

  int depth_;
};

}  // namespace

std::unique_ptr<Matmul> make_bounded_matmul(int depth, int workers) {
  return std::make_unique<BoundedMatmul>(depth, workers);
}

}  // namespace rollmark::cpu
#endif
