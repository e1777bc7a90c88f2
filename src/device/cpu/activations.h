#pragma once

#include <span>
#include <vector>

#include "device/cpu/compute_pool.h"
#include "device/cpu/memory.h"
#include "rollmark/engine.h"

namespace rollmark::cpu {

/// A rectangle within a matrix.
struct Area {
  int row;
  int column;
  int rows;
  int columns;
};

/// The input of a linear layer, in the type that its product reads. Whoever computes a part of it
/// converts that part, while it is in the cache. Spare rows follow the last one, so a product may
/// round its height up.
class Activations {
 public:
  explicit Activations(Dtype dtype) : dtype_(dtype) {}

  /// Starts a new input, all of which must then be put.
  void resize(int rows, int columns);
  /// Threads may put different areas at the same time.
  void put(ConstRows from, const Area& area);
  void put_row(int index, const float* from) { put({from, 0}, {index, 0, 1, columns_}); }

  /// Makes it ready to be read. int8 is converted here, since a scale needs its whole row.
  void complete(ComputePool& pool);

  int rows() const { return rows_; }
  const std::byte* row(int index) const { return stored_.data() + index * stride_; }
  /// For int8: what a 1 stands for in each row.
  std::span<const float> scales() const { return scales_; }

 private:
  Dtype dtype_;
  int rows_ = 0;
  int columns_ = 0;
  std::size_t stride_ = 0;
  Memory stored_;

  Matrix unquantised_;
  std::vector<float> scales_;
};

}  // namespace rollmark::cpu
