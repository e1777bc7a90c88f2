#pragma once

#include <stop_token>
#include <vector>

#include "model/weights.h"

namespace rollmark {

/// Some of a feed-forward layer's inner units. The parts' results add up to the layer's.
struct MlpPart {
  cpu::Linear gate_up;
  cpu::Linear down;
};

struct LayerWeights {
  std::vector<float> attention_norm;
  cpu::Linear query_key_value;
  /// Both are empty where the model has no such norms.
  std::vector<float> query_norm;
  std::vector<float> key_norm;
  cpu::Linear attention_output;
  std::vector<float> mlp_norm;
  std::vector<MlpPart> mlp;
};

/// The constant part of a decoder.
struct DecoderWeights {
  Embedding embedding;
  std::vector<LayerWeights> layers;
  std::vector<float> final_norm;
  /// A model that only scores has none.
  std::optional<cpu::Linear> output;
};

DecoderWeights load_decoder_weights(const DecoderTensors& tensors, Dtype dtype,
                                    cpu::Products& products, const std::stop_token& stop);

}  // namespace rollmark
