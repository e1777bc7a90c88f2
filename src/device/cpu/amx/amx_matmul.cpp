#include "device/cpu/amx/amx_matmul.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "device/batch.h"
#include "device/cpu/amx/tiles.h"
#include "device/dtype.h"

namespace rollmark::cpu {
namespace {

using amx::tile_bytes;
using amx::tile_side;

constexpr int amx_panel_width = 2 * tile_side;
constexpr int block_rows = 2 * tile_side;
constexpr std::size_t word = 4;
constexpr std::size_t sums_stride = amx_panel_width * word;

/// Memory that is fetched a piece at a time, between multiplications.
struct Stream {
  const std::byte* next;
  std::size_t piece;

  void advance() {
    prefetch(next, piece);
    next += piece;
  }
};

/// A panel has two tiles for each cache line of an input row.
struct Block {
  const std::byte* input;
  std::size_t stride;
  const std::byte* panel;
  std::size_t steps;
  float* sums;
};

/// Tiles 0 to 3 hold the sums, 4 and 5 the input, 6 and 7 the weights.
template <bool IsInt8, bool HasLowerHalf>
void multiply_block(Block block, Stream& upcoming) {
  Stream stream = upcoming;
  amx::zero<0>();
  amx::zero<1>();
  amx::zero<2>();
  amx::zero<3>();
  for (std::size_t step = 0; step < block.steps; ++step) {
    const std::byte* input = block.input + step * cache_line;
    const std::byte* weights = block.panel + step * 2 * tile_bytes;
    amx::load<4>(input, block.stride);
    amx::load<6>(weights);
    amx::multiply<0, 4, 6, IsInt8>();
    stream.advance();
    amx::load<7>(weights + tile_bytes);
    amx::multiply<1, 4, 7, IsInt8>();
    if constexpr (HasLowerHalf) {
      amx::load<5>(input + tile_side * block.stride, block.stride);
      amx::multiply<2, 5, 6, IsInt8>();
      amx::multiply<3, 5, 7, IsInt8>();
    }
    stream.advance();
  }
  amx::store<0>(block.sums, sums_stride);
  amx::store<1>(block.sums + tile_side, sums_stride);
  if constexpr (HasLowerHalf) {
    float* lower = block.sums + std::ptrdiff_t{tile_side} * amx_panel_width;
    amx::store<2>(lower, sums_stride);
    amx::store<3>(lower + tile_side, sums_stride);
  }
  upcoming = stream;
}

template <bool IsInt8>
void multiply_rows(Block block, int height, Stream stream) {
  for (; height > tile_side; height -= block_rows) {
    multiply_block<IsInt8, true>(block, stream);
    block.input += block_rows * block.stride;
    block.sums += std::ptrdiff_t{block_rows} * amx_panel_width;
  }
  if (height > 0) multiply_block<IsInt8, false>(block, stream);
}

struct alignas(cache_line) Worker {
  std::array<float, std::size_t{tile_rows} * amx_panel_width> sums{};
  /// The last panel that it multiplied by. The one after that is in its cache too.
  const std::byte* panel = nullptr;
};

class AmxMatmul final : public Matmul {
 public:
  AmxMatmul(int depth, Dtype dtype, int workers)
      : is_int8_(dtype == Dtype::int8), row_bytes_(depth * size_of(dtype)), workers_(workers) {}

  int panel_columns() const override { return amx_panel_width; }
  std::size_t panel_bytes() const override { return amx_panel_width * row_bytes_; }

  void pack(const std::byte* rows, std::byte* panel) const override {
    for (std::size_t start = 0; start < row_bytes_; start += cache_line) {
      transpose_tile(rows + start, panel);
      transpose_tile(rows + tile_side * row_bytes_ + start, panel + tile_bytes);
      panel += 2 * tile_bytes;
    }
  }

  int prepare(int rows) override {
    for (int tile = 0; tile < 6; ++tile) shapes_.set(tile, std::min(rows, tile_side));
    shapes_.set(6, tile_side);
    shapes_.set(7, tile_side);
    return rows <= tile_side ? rows : round_up(rows, tile_side);
  }

  float* multiply(int height, const std::byte* input, const std::byte* panel, int worker) override {
    Worker& own = workers_[worker];
    const Block block{.input = input,
                      .stride = row_stride(row_bytes_),
                      .panel = panel,
                      .steps = row_bytes_ / cache_line,
                      .sums = own.sums.data()};
    Stream stream{.next = panel + panel_bytes(), .piece = 0};
    if (panel != own.panel) {
      if (panel - panel_bytes() != own.panel) prefetch(panel, panel_bytes());
      stream.piece = tile_bytes / divide_up(height, block_rows);
      own.panel = panel;
    }
    shapes_.apply();
    if (is_int8_) {
      multiply_rows<true>(block, height, stream);
    } else {
      multiply_rows<false>(block, height, stream);
    }
    return block.sums;
  }

 private:
  void transpose_tile(const std::byte* rows, std::byte* tile) const {
    for (std::size_t column = 0; column < tile_side; ++column) {
      const std::byte* from = rows + column * row_bytes_;
      for (std::size_t i = 0; i < tile_side; ++i) {
        std::memcpy(tile + i * cache_line + column * word, from + i * word, word);
      }
    }
  }

  amx::Shapes shapes_;
  bool is_int8_;
  std::size_t row_bytes_;
  std::vector<Worker> workers_;
};

}  // namespace

std::unique_ptr<Matmul> make_amx_matmul(int depth, Dtype dtype, int workers) {
  return std::make_unique<AmxMatmul>(depth, dtype, workers);
}

}  // namespace rollmark::cpu
