#include <algorithm>

#include "model/families/decoder_blocks.h"

namespace rollmark {
namespace {

RecurrentShape read_recurrent_shape(const Settings& settings, int layers) {
  const RecurrentShape shape{.layers = layers,
                             .key_heads = settings.size("linear_num_key_heads", most_heads, 16),
                             .value_heads = settings.size("linear_num_value_heads", most_heads, 32),
                             .key_size = settings.size("linear_key_head_dim", 1024, 128),
                             .value_size = settings.size("linear_value_head_dim", 1024, 128),
                             .taps = settings.size("linear_conv_kernel_dim", 64, 4)};
  if (shape.value_heads % shape.key_heads != 0) settings.refuse("linear_num_value_heads");
  return shape;
}

RecurrentBlock delta_net(const ModelConfig& config, const Module& at, float epsilon) {
  const RecurrentShape& shape = config.recurrent;
  const int hidden = config.hidden_size;
  const int values = shape.value_heads * shape.value_size;
  return {.channels = at.linear("in_proj_qkv", shape.channels(), hidden, false),
          .gate = at.linear("in_proj_z", values, hidden, false),
          .strength = at.linear("in_proj_b", shape.value_heads, hidden, false),
          .step = at.linear("in_proj_a", shape.value_heads, hidden, false),
          .convolution = at.flattened("conv1d.weight", {shape.channels(), 1, shape.taps}),
          .log_rate = at.vector("A_log", shape.value_heads),
          .step_bias = at.vector("dt_bias", shape.value_heads),
          .norm = {.weight = at.vector("norm.weight", shape.value_size), .epsilon = epsilon},
          .output = at.linear("out_proj", hidden, values, false)};
}

}  // namespace

ModelConfig read_qwen3_5(const Settings& given) {
  const Settings settings = text_settings(given).with_defaults(
      {{"max_position_embeddings", 32768}, {"num_key_value_heads", 4}, {"head_dim", 256}});
  ModelConfig config = read_decoder(settings);
  DecoderBlocks blocks(settings, config);
  if (blocks.nonlinearity != Nonlinearity::silu) settings.refuse("hidden_act");
  blocks.norm_offset = 1;
  blocks.qkv_bias = blocks.output_bias = settings.get("attention_bias", false);
  blocks.query_key_norms = DecoderBlocks::QueryKeyNorms::of_heads;
  blocks.has_gated_attention = true;
  // A text has the same position in each section of the multimodal RoPE, which makes it a plain
  // one.
  blocks.turning = turning_part(settings, config.head_size, 0.25);
  add_rope(settings, config, blocks.turning);

  const int interval = settings.size("full_attention_interval", 1024, 4);
  const std::vector<bool> recur =
      layers_of_kind(settings, config.layers, "linear_attention",
                     [interval](int layer) { return (layer + 1) % interval != 0; });
  config.recurrent =
      read_recurrent_shape(settings, static_cast<int>(std::ranges::count(recur, true)));
  if (config.attention_layers() == 0) settings.refuse("layer_types");
  blocks.recurrent = [recur, epsilon = blocks.epsilon](const ModelConfig& model,
                                                       const Module& layer,
                                                       int index) -> std::optional<RecurrentBlock> {
    if (!recur[index]) return std::nullopt;
    return delta_net(model, {layer.checkpoint, layer.prefix + "linear_attn."}, epsilon);
  };
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
