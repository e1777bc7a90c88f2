#include "device/cpu/dot_matmul.h"

#include <cstdint>

#include "device/cpu/strips.h"
#include "device/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/dot_matmul.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/register_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollmark::cpu::HWY_NAMESPACE {
namespace {

/// A panel is one strip.
constexpr std::ptrdiff_t strip = widest * lanes;
constexpr int strip_bytes = strip * sizeof(float);

template <typename Words, std::size_t FetchedBytes>
struct Panel {
  const float* words;
  int depth;
  Fetcher<FetchedBytes> fetcher;

  template <int Height, int Width>
  HWY_INLINE void multiply(ConstRows input, int /*column*/, Rows out) {
    Sums<Height, Width> sums;
    sums.clear();
    HWY_UNROLL(2)
    for (int k = 0; k < depth; ++k) {
      fetcher.advance();
      Vector weights[Width];
      HWY_UNROLL(4)
      for (int v = 0; v < Width; ++v) weights[v] = load(words + k * strip + v * lanes);
      sums.template add<Words>(input, k, weights);
    }
    sums.write(out);
  }
};

/// The blocks of rows fetch the next panel between them. One block is bound by memory anyway.
template <typename Words>
void multiply_panel(ConstRows input, int rows, const float* panel, int depth, Rows sums) {
  const int blocks = divide_up(rows, tallest);
  const auto* next = reinterpret_cast<const std::byte*>(panel + depth * strip);
  const std::size_t step = divide_up(strip_bytes, blocks);
  const auto run = [&]<std::size_t Bytes>() HWY_ATTR {
    const Panel<Words, Bytes> weights{panel, depth, {next, step}};
    multiply_rows<tallest, widest>(input, rows, weights, 0, sums);
  };
  if (blocks == 1) return run.template operator()<0>();
  if (step <= cache_line) return run.template operator()<cache_line>();
  run.template operator()<2 * cache_line>();
}

void multiply_words(ConstRows input, int rows, Dtype dtype, const float* panel, int depth,
                    Rows sums) {
  if (dtype == Dtype::int8) return multiply_panel<Int8Words>(input, rows, panel, depth, sums);
  multiply_panel<Bf16Words>(input, rows, panel, depth, sums);
}

}  // namespace
}  // namespace rollmark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollmark::cpu {
namespace {

HWY_EXPORT(multiply_words);

constexpr std::size_t word_bytes = 4;

/// Each sum is one chain of dot products along the depth, at any height.
class DotMatmul final : public StripMatmul {
 public:
  DotMatmul(int depth, Dtype dtype, int workers)
      : StripMatmul(workers),
        words_(static_cast<int>(depth * size_of(dtype) / word_bytes)),
        dtype_(dtype) {}

  std::size_t panel_bytes() const override { return word_bytes * words_ * panel_width; }

  void pack(const std::byte* rows, std::byte* panel) const override {
    const PanelShape shape{.columns = panel_width, .depth = words_, .strip = panel_width};
    pack_strips<std::uint32_t>(rows, shape, panel);
  }

 private:
  void put_sums(int rows, const std::byte* input, const std::byte* panel, Rows to) const override {
    const auto stride = static_cast<std::ptrdiff_t>(row_stride(word_bytes * words_) / word_bytes);
    const ConstRows left{reinterpret_cast<const float*>(input), stride};
    const auto* weights = reinterpret_cast<const float*>(panel);
    HWY_DYNAMIC_DISPATCH(multiply_words)(left, rows, dtype_, weights, words_, to);
  }

  int words_;
  Dtype dtype_;
};

}  // namespace

std::unique_ptr<Matmul> make_dot_matmul(int depth, Dtype dtype, int workers) {
  return std::make_unique<DotMatmul>(depth, dtype, workers);
}

}  // namespace rollmark::cpu
#endif
