#pragma once

#include "model/families/decoder_settings.h"
#include "model/model_tensors.h"
#include "model/rope.h"

namespace rollmark {

/// Llama's blocks and tensors' names, and the ways in which other decoders differ from them.
struct DecoderBlocks {
  /// Reads the nonlinearity and the norms' epsilon.
  DecoderBlocks(const Settings& settings, const ModelConfig& config);

  ModelDescription operator()(const ModelConfig& config, const Checkpoint& checkpoint) const;

  /// Sets the windows, and gives each windowed layer the second RoPE.
  void slide_with_own_rope(std::vector<int> of_layers);

  enum class NormPlaces : std::uint8_t { before, after, around };
  enum class QueryKeyNorms : std::uint8_t { none, of_heads, of_projections };

  float epsilon;
  float norm_offset = 0;
  NormPlaces norm_places = NormPlaces::before;
  QueryKeyNorms query_key_norms = QueryKeyNorms::none;
  Nonlinearity nonlinearity;

  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  /// The tensors are qkv_proj and gate_up_proj.
  bool is_fused = false;
  /// In q_proj, each head's gates follow its query.
  bool has_gated_attention = false;
  /// How many numbers of a head RoPE turns.
  int turning;

  float embedding_scale = 1;
  float result_scale = 1;
  /// Its window is set for each layer.
  AttentionForm attention_form;
  float logit_scale = 1;
  float logit_cap = 0;

  /// For each layer. `ropes` are indices into those of the config.
  std::vector<int> windows;
  std::vector<int> ropes;

  /// Where these are set and give a block, it takes the place of the usual one.
  template <typename Block>
  using Other =
      std::function<std::optional<Block>(const ModelConfig&, const Module& layer, int index)>;
  Other<RecurrentBlock> recurrent;
  Other<ExpertsBlock> experts;
};

}  // namespace rollmark
