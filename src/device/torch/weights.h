// Each block's weights, on the device.
#pragma once

#include "device/torch/tensors.h"

namespace rollmark::libtorch {

struct EmbeddingWeights {
  EmbeddingWeights(const Place& place, const ModelShape& shape, const EmbeddingBlock& block);

  Tensor tokens;
  /// Undefined where the model has none.
  Tensor segments;
  Tensor positions;
  float scale;
  /// 2 x RoPEs x half a head: for usual sequences, and for long ones. Undefined if there is no
  /// RoPE.
  Tensor frequencies;
  /// RoPEs x half a head. Undefined if all are 1.
  Tensor rope_scales;
};

/// In f32.
struct Norm {
  Norm(const Place& place, const NormBlock& block);

  Tensor operator()(const Tensor& rows) const;

  Tensor weight;
  Tensor bias;
  float epsilon;
};

struct ResultWeights {
  ResultWeights(const Place& place, const BlockResult& block);

  std::optional<Norm> norm;
  float scale;
};

/// `RelativePositions` after a block's layers.
struct RelativeHeads {
  /// Heads x the table's rows x head size.
  Tensor queries;
  Tensor keys;
  Tensor rows;
};

struct AttentionWeights {
  AttentionWeights(const Place& place, const ModelShape& shape, const AttentionBlock& block);

  Linear query_key_value;
  Linear output;
  std::optional<Linear> gate;
  AttentionForm form;
  int rope;
  /// A row for each query head and then each key head, where the model has such norms.
  Tensor head_norms;
  float epsilon = 0;
  /// Of all queries and of all keys, where it has those instead.
  std::vector<Norm> projection_norms;
  std::optional<RelativeHeads> relative;
  ResultWeights result;
};

struct FeedForwardWeights {
  FeedForwardWeights(const Place& place, const FeedForwardBlock& block);

  /// Makes what `down` reads from the result of `up`.
  void activate(const Tensor& inner, Tensor out) const;

  bool is_gated;
  Nonlinearity nonlinearity;
  /// With any gate before it.
  Linear up;
  Linear down;
  ResultWeights result;
};

struct OutputWeights {
  std::optional<Norm> norm;
  Tensor table;
  float scale = 1;
  float cap = 0;
};

}  // namespace rollmark::libtorch
