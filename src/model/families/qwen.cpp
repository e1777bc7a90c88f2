#include "model/families/llama.h"

namespace rollmark {
namespace {

LlamaVariant any_qwen(const Settings& settings) {
  LlamaVariant variant{.max_context = 32768, .kv_heads = 32};
  if (settings.get("use_sliding_window", false))
    variant.first_sliding_layer = settings.get("max_window_layers", 28);
  return variant;
}

}  // namespace

ModelConfig read_qwen2(const Settings& settings) {
  LlamaVariant variant = any_qwen(settings);
  variant.qkv_bias = true;
  return read_llama_variant(settings, variant);
}

ModelConfig read_qwen3(const Settings& settings) {
  LlamaVariant variant = any_qwen(settings);
  variant.head_size = 128;
  variant.qkv_bias = variant.output_bias = settings.get("attention_bias", false);
  variant.query_key_norms = true;
  return read_llama_variant(settings, variant);
}

}  // namespace rollmark
