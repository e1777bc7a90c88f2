#pragma once

#include <algorithm>

#include "device/batch.h"
#include "device/cpu/compute_pool.h"
#include "device/cpu/instruction_set.h"

namespace rollmark::cpu {

/// Some of a batch's rows, and one panel of weights or one head.
struct Tile {
  int first_row;
  int rows;
  int column;
};

/// Shares a batch's tiles among the threads.
///
/// A thread takes a column's tiles in turn, and so reads the column once. In a large batch, each
/// thread also keeps to its own band of rows, from one operation to the next. All threads then read
/// all weights, which costs less than passing the activations between their caches.
class TileGrid {
 public:
  TileGrid(ComputePool& pool, int rows, int most_tile_rows)
      : pool_(pool),
        rows_(rows),
        bands_(has_bands(pool, rows) ? pool.threads() : 1),
        band_tiles_(divide_up(rows, most_tile_rows * bands_)),
        tile_rows_(divide_up(rows, bands_ * band_tiles_)) {}

  /// Only the last tile has fewer.
  int tile_rows() const { return tile_rows_; }

  /// Calls `work(tile, worker)` for each tile.
  template <typename Work>
  void run(int columns, const Work& work) const {
    pool_.run(bands_ * columns * band_tiles_, [&](int task, int worker) {
      const int band = task / (columns * band_tiles_);
      const int first = (band * band_tiles_ + task % band_tiles_) * tile_rows_;
      if (first >= rows_) return;
      work(Tile{first, std::min(tile_rows_, rows_ - first), task / band_tiles_ % columns}, worker);
    });
  }

 private:
  /// With fewer rows, or at AMX's speed, a thread would wait for its weights. Without bf16
  /// instructions each tile also widens them, so there a band must fill its tile.
  static bool has_bands(const ComputePool& pool, int rows) {
    const int least_band_rows = has_dot_product(Dtype::bf16) ? 32 : 64;
    return rows >= least_band_rows * pool.threads() && !has_amx();
  }

  ComputePool& pool_;
  int rows_;
  int bands_;
  int band_tiles_;
  int tile_rows_;
};

}  // namespace rollmark::cpu
