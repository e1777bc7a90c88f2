#include <cmath>

#include "model/families/bert.h"
#include "model/families/decoder_settings.h"
#include "model/rope.h"
#include "model/tensor_parts.h"

namespace rollmark {
namespace {

struct ModernBertBlocks {
  float epsilon;
  bool norm_bias;
  bool attention_bias;
  bool mlp_bias;
  Nonlinearity nonlinearity;
  int window;
  std::vector<bool> slides;

  NormBlock norm(const Module& at, const std::string& name, int size) const {
    return {.weight = at.vector(name + ".weight", size),
            .bias = norm_bias ? at.vector(name + ".bias", size) : zeros(size),
            .epsilon = epsilon};
  }

  ModelDescription::Layer layer(const ModelConfig& config, const Module& at, int index) const {
    const int hidden = config.hidden_size;
    const int inner = config.intermediate_size;
    const SavedLayer heads = at.linear("attn.Wqkv", 3 * hidden, hidden, attention_bias);
    const SavedLayer halves = at.linear("mlp.Wi", 2 * inner, hidden, mlp_bias);
    const AttentionForm form{.window = slides[index] ? window : 0,
                             .scale = 1 / std::sqrt(static_cast<float>(config.head_size))};
    return {.mixer_norm = index == 0 ? std::nullopt : std::optional(norm(at, "attn_norm", hidden)),
            .mixer = AttentionBlock{.query = slice(heads, 0, hidden),
                                    .key = slice(heads, hidden, hidden),
                                    .value = slice(heads, 2 * hidden, hidden),
                                    .output = at.linear("attn.Wo", hidden, hidden, attention_bias),
                                    .form = form,
                                    .rope = slides[index] ? 1 : 0},
            .feed_forward_norm = norm(at, "mlp_norm", hidden),
            .feed_forward =
                FeedForwardBlock{slice(halves, 0, inner), slice(halves, inner, inner),
                                 at.linear("mlp.Wo", hidden, inner, mlp_bias), nonlinearity}};
  }

  ModelDescription operator()(const ModelConfig& config, const Checkpoint& checkpoint) const {
    const Module root{checkpoint, checkpoint.has("final_norm.weight") ? "" : "model."};
    const int hidden = config.hidden_size;
    ModelDescription model{
        .embedding = {root.matrix("embeddings.tok_embeddings", config.vocabulary_size, hidden)},
        .embedding_norm = norm(root, "embeddings.norm", hidden),
        .output = {.norm = norm(root, "final_norm", hidden)}};
    const auto layer_at = [&](int index) {
      return Module{checkpoint, fmt::format("{}layers.{}.", root.prefix, index)};
    };
    if (layer_at(config.layers).has("mlp_norm.weight")) refuse_more_layers(config.layers);
    for (int index = 0; index < config.layers; ++index)
      model.layers.push_back(layer(config, layer_at(index), index));
    return model;
  }
};

}  // namespace

ModelConfig read_modernbert(const Settings& given) {
  const Settings settings =
      given.with_defaults({{"max_position_embeddings", 8192}, {"hidden_activation", "gelu"}});
  ModelConfig config = read_encoder(settings);
  if (config.head_size % 2 != 0) settings.refuse("num_attention_heads");
  if (settings.has("rope_scaling")) settings.refuse("rope_scaling");
  add_ropes_by_layer_type(settings, settings.positive("global_rope_theta", 160000),
                          settings.positive("local_rope_theta", 10000), config);
  settings.require<std::string>("classifier_activation", "gelu");
  const float epsilon = settings.get("norm_eps", 1e-5F);
  config.encoder_head = {
      .dense = "head.dense",
      .activation = Activation::gelu,
      .norm = "head.norm",
      .epsilon = epsilon,
      .reads_mean = settings.get<std::string>("classifier_pooling", "cls") == "mean"};
  const int interval = settings.size("global_attn_every_n_layers", 1024, 3);
  config.describe = ModernBertBlocks{
      .epsilon = epsilon,
      .norm_bias = settings.get("norm_bias", false),
      .attention_bias = settings.get("attention_bias", false),
      .mlp_bias = settings.get("mlp_bias", false),
      .nonlinearity = read_nonlinearity(settings, "hidden_activation"),
      .window = settings.size("local_attention", most_positions, 128) / 2 + 1,
      .slides = layers_of_kind(settings, config.layers, "sliding_attention",
                               [interval](int layer) { return layer % interval != 0; })};
  return config;
}

}  // namespace rollmark
