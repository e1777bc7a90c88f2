#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "rollmark/engine.h"

namespace rollmark {

/// Rotary position embeddings: pair i of a head turns by `frequencies[i]` at each position.
struct Rope {
  std::vector<float> frequencies;
  /// Multiplies the cosines and sines (YaRN's attention factor).
  float scale = 1;
};

/// Llama, Mistral, Qwen2 or Qwen3, as variations of one decoder.
struct DecoderConfig {
  int vocabulary_size = 0;
  int hidden_size = 0;
  int intermediate_size = 0;
  int layers = 0;
  int query_heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  int max_context = 0;
  float norm_epsilon = 0;
  bool tied_embeddings = false;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool query_key_norms = false;
  /// False for a classifier or a reward model, whose output layer is absent or unused.
  bool writes_text = true;
  /// For each layer, how many positions a token sees. 0 is all.
  std::vector<int> windows;
  Rope rope;
  std::vector<Token> end_tokens;
};

/// Reads config.json, in the layout of transformers 4 or 5, and the end tokens of
/// generation_config.json. Refuses whatever the decoder would not compute as transformers does.
DecoderConfig read_decoder_config(const std::filesystem::path& folder);

/// Stands for a vocabulary or a context that nothing states.
inline constexpr int unknown_size = 1 << 24;

/// What a model of any family says of itself, where it does.
struct ModelOutline {
  std::optional<int> vocabulary_size;
  std::optional<int> max_context;
  std::vector<Token> end_tokens;
};

ModelOutline read_outline(const std::filesystem::path& folder);

}  // namespace rollmark
