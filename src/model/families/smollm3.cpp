#include "model/families/decoder_blocks.h"

namespace rollmark {

ModelConfig read_smollm3(const Settings& given) {
  const Settings settings = given.with_defaults({{"max_position_embeddings", 32768},
                                                 {"num_key_value_heads", 4},
                                                 {"rope_theta", 2e6},
                                                 {"tie_word_embeddings", true}});
  ModelConfig config = read_decoder(settings);
  add_rope(settings, config);
  const std::vector<float> still(config.head_size / 2);
  config.ropes.push_back({still, still});

  DecoderBlocks blocks(settings, config);
  blocks.qkv_bias = blocks.output_bias = settings.get("attention_bias", false);
  blocks.mlp_bias = settings.get("mlp_bias", false);
  // Despite its name, the list has a 1 for each layer that has RoPE.
  const auto listed = settings.get<std::vector<int>>("no_rope_layers", {});
  if (!listed.empty() && std::ssize(listed) < config.layers) settings.refuse("no_rope_layers");
  const int interval = settings.size("no_rope_layer_interval", 1 << 20, 4);
  for (int layer = 0; layer < config.layers; ++layer) {
    const bool has_rope = listed.empty() ? (layer + 1) % interval != 0 : listed[layer] != 0;
    blocks.ropes[layer] = has_rope ? 0 : 1;
  }
  blocks.windows = read_windows(settings, config.layers, [&](int layer) {
    return settings.get("use_sliding_window", false) && blocks.ropes[layer] == 1;
  });
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
