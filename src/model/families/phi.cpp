#include "model/families/decoder_blocks.h"

namespace rollmark {

ModelConfig read_phi3(const Settings& given) {
  const Settings settings = given.with_defaults({{"max_position_embeddings", 4096},
                                                 {"original_max_position_embeddings", 4096},
                                                 {"rms_norm_eps", 1e-5}});
  ModelConfig config = read_decoder(settings);
  DecoderBlocks blocks(settings, config);
  blocks.is_fused = true;
  blocks.turning = turning_part(settings, config.head_size, 1);
  add_rope(settings, config, blocks.turning);
  blocks.windows.assign(config.layers, settings.size("sliding_window", most_positions, 0));
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
