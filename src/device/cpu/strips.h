// The layout of weights for our vector kernels. A panel is cut into strips as wide as a block of
// registers, and each strip is stored depth by depth.
#pragma once

#include <cstddef>
#include <vector>

#include "device/cpu/matmul.h"
#include "device/cpu/memory.h"

namespace rollmark::cpu {

struct PanelShape {
  int columns;
  /// In words.
  std::ptrdiff_t depth;
  int strip;
};

template <typename Word>
void pack_strips(const std::byte* rows, PanelShape shape, std::byte* panel) {
  const auto* from = reinterpret_cast<const Word*>(rows);
  auto* to = reinterpret_cast<Word*>(panel);
  for (int first = 0; first < shape.columns; first += shape.strip) {
    for (int k = 0; k < shape.depth; ++k) {
      for (int column = first; column < first + shape.strip; ++column) {
        *to++ = from[column * shape.depth + k];
      }
    }
  }
}

/// Fetches later weights a little at each depth, so that memory and arithmetic overlap. Fetching
/// past the last panel does no harm.
template <std::size_t Bytes>
struct Fetcher {
  const std::byte* next;
  std::size_t step;

  void advance() {
    prefetch(next, Bytes);
    next += step;
  }
};

/// A product by one of these kernels. It takes any height, and writes its sums anywhere.
class StripMatmul : public Matmul {
 public:
  static constexpr int panel_width = 64;

  explicit StripMatmul(int workers) : sums_(workers) {
    for (Memory& sums : sums_) sums.reserve(sizeof(float) * tile_rows * panel_width);
  }

  int panel_columns() const final { return panel_width; }
  int prepare(int rows) final { return rows; }

  float* multiply(int height, const std::byte* input, const std::byte* panel, int worker) final {
    auto* sums = reinterpret_cast<float*>(sums_[worker].data());
    put_sums(height, input, panel, {sums, panel_width});
    return sums;
  }

  bool multiply_into(int rows, const std::byte* input, const std::byte* panel, Rows to) final {
    put_sums(rows, input, panel, to);
    return true;
  }

 private:
  virtual void put_sums(int rows, const std::byte* input, const std::byte* panel,
                        Rows to) const = 0;

  /// One for each worker.
  std::vector<Memory> sums_;
};

}  // namespace rollmark::cpu
