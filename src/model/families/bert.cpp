#include "model/families/families.h"
#include "model/model_tensors.h"

namespace rollmark {
namespace {

struct BertBlocks {
  int segment_kinds;
  float epsilon;

  NormBlock norm(const Module& module, const std::string& name, int size) const {
    // The first BERT checkpoints have TensorFlow's names.
    const bool is_old = module.has(name + ".gamma");
    return {.weight = module.vector(name + (is_old ? ".gamma" : ".weight"), size),
            .bias = module.vector(name + (is_old ? ".beta" : ".bias"), size),
            .epsilon = epsilon};
  }

  ModelDescription::Layer layer(const ModelConfig& config, const Module& at) const {
    const int hidden = config.hidden_size;
    const int inner = config.intermediate_size;
    return {.attention_norm = norm(at, "attention.output.LayerNorm", hidden),
            .attention = {.query = at.linear("attention.self.query", hidden, hidden),
                          .key = at.linear("attention.self.key", hidden, hidden),
                          .value = at.linear("attention.self.value", hidden, hidden),
                          .output = at.linear("attention.output.dense", hidden, hidden)},
            .feed_forward_norm = norm(at, "output.LayerNorm", hidden),
            .feed_forward = {.gate = std::nullopt,
                             .up = at.linear("intermediate.dense", inner, hidden),
                             .down = at.linear("output.dense", hidden, inner)}};
  }

  ModelDescription operator()(const ModelConfig& config, const Checkpoint& checkpoint) const {
    const char* root = checkpoint.has("bert.embeddings.word_embeddings.weight") ? "bert." : "";
    const Module tables{checkpoint, fmt::format("{}embeddings.", root)};
    const int hidden = config.hidden_size;
    ModelDescription model{
        .embedding = {.tokens = tables.matrix("word_embeddings", config.vocabulary_size, hidden),
                      .segments = tables.matrix("token_type_embeddings", segment_kinds, hidden),
                      .positions =
                          tables.matrix("position_embeddings", config.max_context, hidden)},
        .embedding_norm = norm(tables, "LayerNorm", hidden)};
    const auto layer_at = [&](int index) {
      return Module{checkpoint, fmt::format("{}encoder.layer.{}.", root, index)};
    };
    if (layer_at(config.layers).has("output.dense.weight")) refuse_more_layers(config.layers);
    for (int index = 0; index < config.layers; ++index)
      model.layers.push_back(layer(config, layer_at(index)));
    return model;
  }
};

}  // namespace

ModelConfig read_bert(const Settings& settings) {
  if (settings.get<std::string>("hidden_act", "gelu") != "gelu") settings.refuse("hidden_act");
  if (settings.get<std::string>("position_embedding_type", "absolute") != "absolute") {
    settings.refuse("position_embedding_type");
  }
  if (settings.get("is_decoder", false)) settings.refuse("is_decoder");
  if (settings.get("is_causal", false)) settings.refuse("is_causal");
  ModelConfig config;
  config.is_causal = false;
  config.vocabulary_size = settings.size("vocab_size", 1 << 22);
  config.hidden_size = settings.size("hidden_size", 1 << 16);
  config.intermediate_size = settings.size("intermediate_size", 1 << 18);
  config.layers = settings.size("num_hidden_layers", 1024);
  config.query_heads = config.kv_heads = settings.size("num_attention_heads", 1024);
  if (config.hidden_size % config.query_heads != 0) settings.refuse("num_attention_heads");
  config.head_size = config.hidden_size / config.query_heads;
  config.max_context = settings.size("max_position_embeddings", 1 << 20, 512);
  config.describe = BertBlocks{settings.size("type_vocab_size", 1024, 2),
                               static_cast<float>(settings.get("layer_norm_eps", 1e-12))};
  return config;
}

}  // namespace rollmark
