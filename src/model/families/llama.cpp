#include "model/families/decoder_blocks.h"

namespace rollmark {

ModelConfig read_llama(const Settings& settings) {
  ModelConfig config = read_decoder(settings);
  add_rope(settings, config);
  DecoderBlocks blocks(settings, config);
  blocks.qkv_bias = blocks.output_bias = settings.get("attention_bias", false);
  blocks.mlp_bias = settings.get("mlp_bias", false);
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
