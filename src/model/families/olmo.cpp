#include "model/families/decoder_blocks.h"

namespace rollmark {
namespace {

DecoderBlocks olmo_blocks(const Settings& settings, const ModelConfig& config) {
  DecoderBlocks blocks(settings.with_defaults({{"rms_norm_eps", 1e-5}}), config);
  blocks.norm_places = DecoderBlocks::NormPlaces::after;
  blocks.query_key_norms = DecoderBlocks::QueryKeyNorms::of_projections;
  blocks.qkv_bias = blocks.output_bias = settings.get("attention_bias", false);
  return blocks;
}

}  // namespace

ModelConfig read_olmo2(const Settings& settings) {
  ModelConfig config = read_decoder(settings);
  add_rope(settings, config);
  config.describe = olmo_blocks(settings, config);
  return config;
}

ModelConfig read_olmo3(const Settings& given) {
  const Settings settings = given.with_defaults({{"sliding_window", 4096}});
  ModelConfig config = read_decoder(settings);
  const double base = settings.positive("rope_theta", 5e5);
  add_ropes_by_layer_type(settings, base, base, config);
  DecoderBlocks blocks = olmo_blocks(settings, config);
  blocks.slide_with_own_rope(
      read_windows(settings, config.layers, [](int layer) { return (layer + 1) % 4 != 0; }));
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
