#include "model/families/bert.h"

#include <cmath>

#include "model/tensor_parts.h"

namespace rollmark {
namespace {

BertBlocks plain_blocks(const Settings& settings, const char* root) {
  settings.require<std::string>("hidden_act", "gelu");
  settings.require<std::string>("position_embedding_type", "absolute");
  return {.root = root,
          .epsilon = settings.get("layer_norm_eps", 1e-12F),
          .segment_kinds = settings.size("type_vocab_size", 1024, 2)};
}

}  // namespace

std::string BertBlocks::root_in(const Checkpoint& checkpoint) const {
  return checkpoint.has(root + "embeddings.word_embeddings.weight") ? root : "";
}

NormBlock BertBlocks::norm(const Module& module, const std::string& name, int size) const {
  // The first BERT checkpoints have TensorFlow's names.
  const bool is_old = module.has(name + ".gamma");
  return {.weight = module.vector(name + (is_old ? ".gamma" : ".weight"), size),
          .bias = module.vector(name + (is_old ? ".beta" : ".bias"), size),
          .epsilon = epsilon};
}

ModelDescription::Layer BertBlocks::layer(const ModelConfig& config, const Module& at) const {
  const int hidden = config.hidden_size;
  const int inner = config.intermediate_size;
  const auto projection = [&](const char* name) {
    return at.linear(fmt::format("attention.self.{}{}", name, projection_suffix), hidden, hidden);
  };
  return {
      .mixer_norm = norm(at, "attention.output.LayerNorm", hidden),
      .mixer =
          AttentionBlock{.query = projection("query"),
                         .key = projection("key"),
                         .value = projection("value"),
                         .output = at.linear("attention.output.dense", hidden, hidden),
                         .form = {.scale = 1 / std::sqrt(static_cast<float>(config.head_size))}},
      .feed_forward_norm = norm(at, "output.LayerNorm", hidden),
      .feed_forward = FeedForwardBlock{.gate = std::nullopt,
                                       .up = at.linear("intermediate.dense", inner, hidden),
                                       .down = at.linear("output.dense", hidden, inner)}};
}

ModelDescription BertBlocks::operator()(const ModelConfig& config,
                                        const Checkpoint& checkpoint) const {
  const Module tables{checkpoint, root_in(checkpoint) + "embeddings."};
  const int hidden = config.hidden_size;
  ModelDescription model{
      .embedding = {tables.matrix("word_embeddings", config.vocabulary_size, hidden)},
      .embedding_norm = norm(tables, "LayerNorm", hidden),
      .norms_follow = true};
  if (segment_kinds > 0) {
    SavedTensor& segments = model.embedding.segments.emplace(
        tables.matrix("token_type_embeddings", segment_kinds, hidden));
    segments.rows = used_segments;
  }
  if (first_position) {
    const SavedTensor all =
        tables.matrix("position_embeddings", *first_position + config.max_context, hidden);
    model.embedding.positions = slice(all, *first_position, config.max_context);
  }
  const auto layer_at = [&](int index) {
    return Module{checkpoint, fmt::format("{}encoder.layer.{}.", root_in(checkpoint), index)};
  };
  if (layer_at(config.layers).has("output.dense.weight")) refuse_more_layers(config.layers);
  for (int index = 0; index < config.layers; ++index)
    model.layers.push_back(layer(config, layer_at(index)));
  return model;
}

ModelConfig read_encoder(const Settings& settings) {
  settings.require("is_decoder", false);
  settings.require("is_causal", false);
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
  return config;
}

ModelConfig read_bert(const Settings& settings) {
  ModelConfig config = read_encoder(settings);
  config.encoder_head = {.dense = "bert.pooler.dense", .activation = Activation::tanh};
  config.describe = plain_blocks(settings, "bert.");
  return config;
}

ModelConfig read_roberta(const Settings& settings) {
  ModelConfig config = read_encoder(settings);
  config.encoder_head = {.dense = "classifier.dense",
                         .activation = Activation::tanh,
                         .output = "classifier.out_proj",
                         .separators = 2};
  BertBlocks blocks = plain_blocks(settings, "roberta.");
  blocks.used_segments = 1;
  // Positions count on from the pad id.
  const int first = settings.get("pad_token_id", 1) + 1;
  if (first < 1 || first + 1 >= config.max_context) settings.refuse("pad_token_id");
  blocks.first_position = first;
  config.max_context -= first;
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
