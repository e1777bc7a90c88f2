#include "model/families/decoder_blocks.h"

namespace rollmark {

ModelConfig read_granite(const Settings& settings) {
  ModelConfig config = read_decoder(settings);
  add_rope(settings, config);
  DecoderBlocks blocks(settings, config);
  blocks.qkv_bias = blocks.output_bias = settings.get("attention_bias", false);
  blocks.mlp_bias = settings.get("mlp_bias", false);
  blocks.embedding_scale = settings.get("embedding_multiplier", 1.0F);
  blocks.result_scale = settings.get("residual_multiplier", 1.0F);
  blocks.attention_form.scale = settings.get("attention_multiplier", 1.0F);
  blocks.logit_scale = static_cast<float>(1 / settings.positive("logits_scaling", 1));
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
