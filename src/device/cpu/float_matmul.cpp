#include "device/cpu/float_matmul.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "device/batch.h"
#include "device/cpu/strips.h"
#include "device/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/float_matmul.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/register_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

constexpr std::ptrdiff_t strip = widest * lanes;
/// A strip is cut into pieces, which as floats take half of the first cache.
constexpr int piece_depth = (16 << 10) / sizeof(float) / strip;

/// It is sized for 16-bit weights, and leaves part of f32 ones to the CPU.
using PieceFetcher = Fetcher<strip * sizeof(hwy::bfloat16_t)>;

/// Writes or adds the product of `input` and a piece to `out`, in blocks of Height rows and lower.
template <int Height, typename Stored>
void multiply_piece(ConstRows input, int rows, std::span<const Stored> piece, PieceFetcher fetcher,
                    Rows out, bool adds) {
  const int depth = static_cast<int>(piece.size() / strip);
  for (; needs_height(rows, Height); rows -= Height) {
    Sums<Height, widest> sums;
    adds ? sums.read(out) : sums.clear();
    HWY_UNROLL(2)
    for (int k = 0; k < depth; ++k) {
      fetcher.advance();
      Vector weights[widest];
      HWY_UNROLL(4)
      for (int v = 0; v < widest; ++v) weights[v] = load(&piece[k * strip + v * lanes]);
      sums.add(input, k, weights);
    }
    sums.write(out);
    input.data += Height * input.stride;
    out.data += Height * out.stride;
  }
  if constexpr (Height > 1) {
    if (rows > 0) multiply_piece<Height - 1>(input, rows, piece, fetcher, out, adds);
  }
}

template <typename Stored>
void multiply_strip(ConstRows input, int rows, const Stored* weights, int depth, Rows out) {
  const int blocks = divide_up(rows, tallest);
  const std::size_t step = divide_up(strip * sizeof(Stored), blocks);
  for (int k = 0; k < depth; k += piece_depth, input.data += piece_depth) {
    const std::span piece(weights + k * strip, std::min(piece_depth, depth - k) * strip);
    const PieceFetcher fetcher{reinterpret_cast<const std::byte*>(piece.data() + piece.size()),
                               step};
    if (blocks == 1 || std::is_same_v<Stored, float>) {
      multiply_piece<tallest>(input, rows, piece, fetcher, out, /*adds=*/k > 0);
      continue;
    }
    // Widened once, and not by each block.
    alignas(cache_line) float wide[piece_depth * strip];
    for (std::size_t i = 0; i < piece.size(); i += lanes) store(load(&piece[i]), wide + i);
    multiply_piece<tallest, float>(input, rows, {wide, piece.size()}, fetcher, out, /*adds=*/k > 0);
  }
}

int strip_columns() { return strip; }

void multiply_panel(ConstRows input, int rows, const std::byte* panel, Dtype dtype, int depth,
                    Rows out) {
  with_stored_type(dtype, [&](auto type) HWY_ATTR {
    const auto* weights = reinterpret_cast<const decltype(type)*>(panel);
    for (std::ptrdiff_t column = 0; column < StripMatmul::panel_width; column += strip) {
      multiply_strip(input, rows, weights + column * depth, depth, {out.data + column, out.stride});
    }
  });
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {
namespace {

HWY_EXPORT(strip_columns);
HWY_EXPORT(multiply_panel);

/// Each sum is one chain of multiplications and additions along the depth, at any height.
class FloatMatmul final : public StripMatmul {
 public:
  FloatMatmul(int depth, Dtype weights, int workers)
      : StripMatmul(workers), depth_(depth), weights_(weights) {}

  std::size_t panel_bytes() const override { return size_of(weights_) * depth_ * panel_width; }

  void pack(const std::byte* rows, std::byte* panel) const override {
    const PanelShape shape{
        .columns = panel_width, .depth = depth_, .strip = HWY_DYNAMIC_DISPATCH(strip_columns)()};
    if (weights_ == Dtype::f32) return pack_strips<std::uint32_t>(rows, shape, panel);
    pack_strips<std::uint16_t>(rows, shape, panel);
  }

 private:
  void put_sums(int rows, const std::byte* input, const std::byte* panel, Rows to) const override {
    const std::size_t stride = row_stride(sizeof(float) * depth_) / sizeof(float);
    const ConstRows left{reinterpret_cast<const float*>(input),
                         static_cast<std::ptrdiff_t>(stride)};
    HWY_DYNAMIC_DISPATCH(multiply_panel)(left, rows, panel, weights_, depth_, to);
  }

  int depth_;
  Dtype weights_;
};

}  // namespace

std::unique_ptr<Matmul> make_float_matmul(int depth, Dtype weights, int workers) {
  return std::make_unique<FloatMatmul>(depth, weights, workers);
}

}  // namespace rollmark::cpu
#endif
