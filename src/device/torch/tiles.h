// Plans attention for a batch, in plain numbers.
//
// Neighbouring rows form a tile, which gathers each page that any of them sees, once. One fused
// attention then serves all tiles, whether their rows read a prompt or continue many samples.
#pragma once

#include <cstdint>
#include <vector>

#include "device/batch.h"

namespace rollmark::libtorch {

/// All tiles are padded to `height` rows and `width` pages.
struct Tiles {
  int count = 0;
  int height = 0;
  int width = 0;
  /// count x height: the batch's row in each place.
  std::vector<std::int64_t> rows{};
  /// For each of the batch's rows, its place.
  std::vector<std::int64_t> places{};
  /// count x width.
  std::vector<std::int64_t> pages{};
  /// count x height x width: the row's position less that of the page's first slot, or -1 if the
  /// page is not the row's.
  std::vector<std::int32_t> distances{};
};

Tiles plan_tiles(std::span<const BatchRow> batch);

}  // namespace rollmark::libtorch
