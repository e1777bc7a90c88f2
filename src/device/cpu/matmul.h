#pragma once

#include <cstddef>

#include "device/cpu/memory.h"
#include "rollmark/engine.h"

namespace rollmark::cpu {

/// The most rows that one product takes.
inline constexpr int tile_rows = 64;
/// The depth of a product is a multiple of this. Both sides are padded with zeros.
inline constexpr int depth_step = 64;

/// The types that a product reads. Of int8, the input is unsigned and the weights are signed,
/// except in `bounded/`.
struct Precision {
  Dtype input;
  Dtype weights;
};

/// Multiplies a tile of rows by one packed panel of weights, on the calling thread.
/// A row's result has the same bits at any height that `prepare` returns.
class Matmul {
 public:
  virtual ~Matmul() = default;

  /// The outputs in a panel, however many threads there are.
  virtual int panel_columns() const = 0;
  virtual std::size_t panel_bytes() const = 0;

  /// Packs a panel's rows of weights, which lie end to end in their type. Thread-safe.
  virtual void pack(const std::byte* rows, std::byte* panel) const = 0;

  /// The height to use for up to `tile_rows` rows. Call it while no product is running.
  virtual int prepare(int rows) = 0;

  /// Reads `height` rows, a `row_stride` apart, and returns `height` x `panel_columns` sums. They
  /// are int32 for int8, and stay valid until the worker's next product. Workers may call it at the
  /// same time.
  virtual float* multiply(int height, const std::byte* input, const std::byte* panel,
                          int worker) = 0;
  /// The same, with the sums written to `to`. False if it cannot, and has done nothing.
  virtual bool multiply_into(int /*rows*/, const std::byte* /*input*/, const std::byte* /*panel*/,
                             Rows /*to*/) {
    return false;
  }
};

}  // namespace rollmark::cpu
