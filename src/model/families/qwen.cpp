#include "model/families/decoder_blocks.h"

namespace rollmark {
namespace {

Settings with_qwen_defaults(const Settings& settings) {
  return settings.with_defaults(
      {{"max_position_embeddings", 32768}, {"num_key_value_heads", 32}, {"sliding_window", 4096}});
}

DecoderBlocks qwen_blocks(const Settings& settings, const ModelConfig& config) {
  DecoderBlocks blocks(settings, config);
  if (!settings.get("use_sliding_window", false)) return blocks;
  const int first = settings.get("max_window_layers", 28);
  blocks.windows =
      read_windows(settings, config.layers, [first](int layer) { return layer >= first; });
  return blocks;
}

}  // namespace

ModelConfig read_qwen2(const Settings& given) {
  const Settings settings = with_qwen_defaults(given);
  ModelConfig config = read_decoder(settings);
  add_rope(settings, config);
  DecoderBlocks blocks = qwen_blocks(settings, config);
  blocks.qkv_bias = true;
  config.describe = blocks;
  return config;
}

ModelConfig read_qwen3(const Settings& given) {
  const Settings settings = with_qwen_defaults(given).with_defaults({{"head_dim", 128}});
  ModelConfig config = read_decoder(settings);
  add_rope(settings, config);
  DecoderBlocks blocks = qwen_blocks(settings, config);
  blocks.qkv_bias = blocks.output_bias = settings.get("attention_bias", false);
  blocks.query_key_norms = DecoderBlocks::QueryKeyNorms::of_heads;
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
