// The layout of weights for our vector kernels. A panel is cut into strips as wide as a block of
// registers, and each strip is stored depth by depth.
#pragma once

#include <cstddef>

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

}  // namespace rollmark::cpu
