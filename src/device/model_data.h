// A model as a device receives it: its sizes, and tensors whose names and shapes have been checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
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

/// A BERT model.
struct EncoderConfig {
  int vocabulary_size = 0;
  int hidden_size = 0;
  int intermediate_size = 0;
  int layers = 0;
  int heads = 0;
  int max_context = 0;
  int segment_kinds = 0;
  float norm_epsilon = 0;
};

/// A matrix, or one row, that has not been read yet.
struct SavedTensor {
  int rows = 0;
  int columns = 0;
  Dtype dtype = Dtype::f32;
  /// Copies its bytes from `offset` on. Thread-safe.
  std::function<void(std::uint64_t offset, std::span<std::byte> into)> read;
};

/// A linear layer, with a row for each output, or a layer norm.
struct SavedLayer {
  SavedTensor weight;
  std::optional<SavedTensor> bias{};
};

struct DecoderTensors {
  struct Layer {
    SavedTensor attention_norm;
    SavedLayer query;
    SavedLayer key;
    SavedLayer value;
    std::optional<SavedTensor> query_norm;
    std::optional<SavedTensor> key_norm;
    SavedLayer attention_output;
    SavedTensor mlp_norm;
    SavedLayer gate;
    SavedLayer up;
    SavedLayer down;
  };

  SavedTensor embedding;
  std::vector<Layer> layers{};
  SavedTensor final_norm{};
  /// A model that only scores has none.
  std::optional<SavedTensor> output{};
  bool output_is_embedding = false;
};

struct EncoderTensors {
  struct Layer {
    SavedLayer query;
    SavedLayer key;
    SavedLayer value;
    SavedLayer attention_output;
    SavedLayer attention_norm;
    SavedLayer up;
    SavedLayer down;
    SavedLayer output_norm;
  };

  SavedTensor words;
  SavedTensor positions;
  SavedTensor segments;
  SavedLayer embedding_norm;
  std::vector<Layer> layers{};
};

}  // namespace rollmark
