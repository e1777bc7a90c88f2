#pragma once

#include "device/cpu/attention.h"
#include "device/cpu/full_attention.h"
#include "device/cpu/norm.h"

namespace rollmark::cpu {

/// The attention blocks of one model, and their cache.
class SelfAttention {
 public:
  struct Weights {
    Weights(const AttentionBlock& block, Products& products, Dtype operands);

    Linear query_key_value;
    Linear output;
    std::optional<Norm> query_norm;
    std::optional<Norm> key_norm;
    bool has_gate;
    AttentionForm form;
    int rope;
    std::optional<RelativeHeads> relative;
  };

  SelfAttention(const ModelShape& shape, Dtype dtype, Products& products);

  std::size_t page_bytes() const { return cache_.shape().page_bytes(); }
  Dtype operand_dtype() const { return cache_.shape().operand_dtype(); }

  /// `rows` are the batch's, and must stay until its last layer has run.
  void prepare(const Batch& batch, std::span<const BatchRow> rows);

  void add_to(Matrix& state, Activations& input, const Weights& weights, int layer);

 private:
  void find_angles(const Rope& rope, Matrix& angles);
  void normalise_projections(const Weights& weights);
  void rotate_and_store(const Weights& weights, int layer);
  void store(int row, int layer, int kv_head);
  /// Rotates a key, and the queries that attend to it.
  void rotate_group(int row, int kv_head, const Weights& weights);
  /// Heads are counted through the queries, the keys and the values.
  float* head_at(int row, std::ptrdiff_t head);

  const ModelShape& shape_;
  ComputePool& pool_;
  KvStore cache_;
  Attention attention_;
  FullAttention full_attention_;

  std::span<const BatchRow> rows_;
  /// For each RoPE and each row, the cosines of its rotary angles and then their sines.
  std::vector<Matrix> angles_;
  /// Any gates follow the values.
  Matrix query_key_value_;
  Activations attended_;
};

}  // namespace rollmark::cpu
