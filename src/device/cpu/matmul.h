#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "rollmark/engine.h"

namespace rollmark::cpu {

/// Weights are cut into panels of this many outputs, however many threads there are.
inline constexpr int panel_columns = 64;

/// The types that a product reads. Its sums are always f32.
struct Precision {
  Dtype input;
  Dtype weights;
};

/// The fastest way in which this CPU multiplies by weights of a type.
Precision best_precision(Dtype weights);

/// Whether oneDNN has a kernel for it on this CPU.
bool is_supported(Precision precision);

/// Makes our kernels obey ONEDNN_MAX_CPU_ISA as oneDNN's do, and names the instructions in use.
std::string select_instruction_set();

/// Multiplies a tile of rows by one packed panel, with oneDNN, on the calling thread.
/// A row's result has the same bits at any height that `prepare` returns.
class Matmul {
 public:
  Matmul(int depth, Precision precision, int workers);
  ~Matmul();

  int depth() const;
  Precision precision() const;
  std::size_t panel_bytes() const;

  /// Packs `panel_columns` rows of `depth` weights. Thread-safe.
  void pack(const float* rows, std::byte* panel) const;

  /// The height to use for up to `tile_rows` rows. Call it while no product is running.
  int prepare(int rows);

  /// Reads `height` rows and returns `height` x `panel_columns` sums, which stay valid until the
  /// worker's next product. Workers may call it at the same time.
  float* multiply(int height, const void* input, const std::byte* panel, int worker) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rollmark::cpu
