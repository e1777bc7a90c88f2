#include <cmath>

#include "model/families/decoder_blocks.h"

namespace rollmark {
namespace {

Settings with_gemma_defaults(const Settings& settings) {
  settings.require("use_bidirectional_attention", false);
  return settings.with_defaults({{"hidden_size", 2304},
                                 {"intermediate_size", 9216},
                                 {"num_hidden_layers", 26},
                                 {"num_attention_heads", 8},
                                 {"num_key_value_heads", 4},
                                 {"head_dim", 256},
                                 {"hidden_activation", "gelu_pytorch_tanh"},
                                 {"sliding_window", 4096},
                                 {"tie_word_embeddings", true}});
}

DecoderBlocks gemma_blocks(const Settings& settings, const ModelConfig& config) {
  DecoderBlocks blocks(settings, config);
  blocks.nonlinearity = read_nonlinearity(settings, "hidden_activation");
  blocks.norm_places = DecoderBlocks::NormPlaces::around;
  blocks.norm_offset = 1;
  blocks.qkv_bias = blocks.output_bias = settings.get("attention_bias", false);
  blocks.embedding_scale = std::sqrt(static_cast<float>(config.hidden_size));
  blocks.attention_form.scale =
      static_cast<float>(1 / std::sqrt(settings.positive("query_pre_attn_scalar", 256)));
  blocks.logit_cap = static_cast<float>(settings.positive("final_logit_softcapping", 0));
  return blocks;
}

}  // namespace

ModelConfig read_gemma2(const Settings& given) {
  const Settings settings =
      with_gemma_defaults(given).with_defaults({{"vocab_size", 256000},
                                                {"max_position_embeddings", 8192},
                                                {"attn_logit_softcapping", 50},
                                                {"final_logit_softcapping", 30}});
  ModelConfig config = read_decoder(settings);
  add_rope(settings, config);
  DecoderBlocks blocks = gemma_blocks(settings, config);
  blocks.attention_form.cap = static_cast<float>(settings.positive("attn_logit_softcapping", 0));
  blocks.windows = read_windows(settings, config.layers, [](int layer) { return layer % 2 == 0; });
  config.describe = blocks;
  return config;
}

ModelConfig read_gemma3(const Settings& given) {
  const Settings settings =
      with_gemma_defaults(text_settings(given))
          .with_defaults({{"vocab_size", 262208}, {"max_position_embeddings", 131072}});
  // transformers applies neither of these in all its classes.
  if (settings.has("attn_logit_softcapping")) settings.refuse("attn_logit_softcapping");
  if (given.has("text_config") && settings.has("final_logit_softcapping"))
    settings.refuse("final_logit_softcapping");
  ModelConfig config = read_decoder(settings);
  add_ropes_by_layer_type(settings, settings.positive("rope_theta", 1e6),
                          settings.positive("rope_local_base_freq", 1e4), config);
  DecoderBlocks blocks = gemma_blocks(settings, config);
  blocks.query_key_norms = DecoderBlocks::QueryKeyNorms::of_heads;
  const int pattern = settings.size("sliding_window_pattern", 1 << 20, 6);
  blocks.slide_with_own_rope(
      read_windows(settings, config.layers, [&](int layer) { return (layer + 1) % pattern != 0; }));
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
