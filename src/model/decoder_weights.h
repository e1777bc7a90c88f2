#pragma once

#include <stop_token>
#include <vector>

#include "device/cpu/linear.h"
#include "model/checkpoint.h"
#include "model/decoder_config.h"

namespace rollmark {

/// A table with one row for each token.
class Embedding {
 public:
  Embedding(const cpu::WeightRows& rows, Dtype dtype);

  void look_up(Token token, float* into) const;

 private:
  Dtype dtype_;
  std::size_t width_;
  cpu::Memory table_;
};

struct LayerWeights {
  std::vector<float> attention_norm;
  cpu::Linear query_key_value;
  /// Both are empty where the model has no such norms.
  std::vector<float> query_norm;
  std::vector<float> key_norm;
  cpu::Linear attention_output;
  std::vector<float> mlp_norm;
  cpu::Linear gate_up;
  cpu::Linear down;
};

/// The constant part of a decoder.
struct DecoderWeights {
  Embedding embedding;
  std::vector<LayerWeights> layers;
  std::vector<float> final_norm;
  cpu::Linear output;
};

DecoderWeights load_decoder_weights(const DecoderConfig& config, const Checkpoint& checkpoint,
                                    Dtype dtype, cpu::Products& products,
                                    const std::stop_token& stop);

}  // namespace rollmark
