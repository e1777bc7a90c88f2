#pragma once

#include "model/families/families.h"

namespace rollmark {

/// How a family differs from Llama, whose blocks and tensors' names it shares.
struct LlamaVariant {
  /// These three are defaults. With 0 there are as many KV heads as query heads, and a head's size
  /// is the hidden size over the heads.
  int max_context = 2048;
  int kv_heads = 0;
  int head_size = 0;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool query_key_norms = false;
  /// If set, layers from this one on have a `sliding_window`, unless `layer_types` says which do.
  std::optional<int> first_sliding_layer{};
};

ModelConfig read_llama_variant(const Settings& settings, const LlamaVariant& variant);

}  // namespace rollmark
