#include "model/families/decoder_blocks.h"

namespace rollmark {

ModelConfig read_mistral(const Settings& given) {
  const Settings settings = given.with_defaults(
      {{"max_position_embeddings", 131072}, {"num_key_value_heads", 8}, {"sliding_window", 4096}});
  ModelConfig config = read_decoder(settings);
  add_rope(settings, config);
  DecoderBlocks blocks(settings, config);
  blocks.windows = read_windows(settings, config.layers, [](int /*layer*/) { return true; });
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
