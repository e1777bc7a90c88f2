#pragma once

#include "device/batch.h"
#include "device/cpu/linear.h"

namespace rollmark::cpu {

/// `RelativePositions` after a block's layers. Each matrix has a column of words for each row of
/// the table.
struct RelativeHeads {
  /// `projected` has a row of queries, keys and values for each row of the table.
  RelativeHeads(const Matrix& projected, std::vector<int> of_distances, Dtype operands);

  int column_of(int distance) const { return rows[rows.size() / 2 + distance]; }

  Matrix queries;
  Matrix keys;
  std::vector<int> rows;
};

/// An encoder's attention, in which a row sees both ways within its span.
class FullAttention {
 public:
  struct Layer {
    AttentionForm form;
    /// Null if the model has none.
    const RelativeHeads* relative;
  };

  /// `operands` is the type in which it multiplies: f32 or bf16.
  FullAttention(const ModelShape& shape, Dtype operands, ComputePool& pool);
  ~FullAttention();

  void prepare(const Batch& batch);
  /// `projected` has each row's queries, keys and values. It scales the queries in place.
  void apply(const Layer& layer, Matrix& projected, Activations& output);

 private:
  class Head;

  const ModelShape& shape_;
  ComputePool& pool_;
  /// The first row of each span, and the end of the last.
  std::vector<int> starts_;
  /// One for each worker.
  std::vector<Head> heads_;
};

}  // namespace rollmark::cpu
