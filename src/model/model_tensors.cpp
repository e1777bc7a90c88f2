#include "model/model_tensors.h"

#include "base/fail.h"

namespace rollmark {
namespace {

/// The tensors whose names start alike.
struct Module {
  const Checkpoint& checkpoint;
  std::string prefix;

  bool has(const std::string& name) const { return checkpoint.has(prefix + name); }

  SavedTensor vector(const std::string& name, int size) const {
    return checkpoint.tensor(prefix + name, {size}).saved();
  }

  SavedTensor matrix(const std::string& name, int rows, int columns) const {
    return checkpoint.tensor(prefix + name + ".weight", {rows, columns}).saved();
  }

  SavedLayer linear(const std::string& name, int outputs, int inputs, bool has_bias = true) const {
    SavedLayer layer{.weight = matrix(name, outputs, inputs)};
    if (has_bias) layer.bias = vector(name + ".bias", outputs);
    return layer;
  }

  SavedLayer layer_norm(const std::string& name, int size) const {
    // The first BERT checkpoints have TensorFlow's names.
    const bool is_old = has(name + ".gamma");
    return {.weight = vector(name + (is_old ? ".gamma" : ".weight"), size),
            .bias = vector(name + (is_old ? ".beta" : ".bias"), size)};
  }
};

[[noreturn]] void refuse_more_layers(int layers) {
  fail(ErrorCode::model,
       "The weights have more layers than the {} of config.json. Use the config.json and the "
       "weights of one save.",
       layers);
}

/// Tensors that config.json has no use for mean that it describes another model.
void refuse_unused(const DecoderConfig& config, const Module& layer) {
  for (const auto& [name, is_used] : {std::pair("self_attn.q_proj.bias", config.qkv_bias),
                                      {"self_attn.o_proj.bias", config.output_bias},
                                      {"self_attn.q_norm.weight", config.query_key_norms},
                                      {"mlp.up_proj.bias", config.mlp_bias}}) {
    if (is_used || !layer.has(name)) continue;
    fail(ErrorCode::model,
         "The weights have {}{}, which the model in config.json lacks. Use the config.json and the "
         "weights of one save.",
         layer.prefix, name);
  }
}

DecoderTensors::Layer find_layer(const DecoderConfig& config, const Module& layer) {
  const int hidden = config.hidden_size;
  const int inner = config.intermediate_size;
  const int queries = config.query_heads * config.head_size;
  const int keys = config.kv_heads * config.head_size;
  const auto head_norm = [&](const char* name) -> std::optional<SavedTensor> {
    if (!config.query_key_norms) return std::nullopt;
    return layer.vector(name, config.head_size);
  };
  return {.attention_norm = layer.vector("input_layernorm.weight", hidden),
          .query = layer.linear("self_attn.q_proj", queries, hidden, config.qkv_bias),
          .key = layer.linear("self_attn.k_proj", keys, hidden, config.qkv_bias),
          .value = layer.linear("self_attn.v_proj", keys, hidden, config.qkv_bias),
          .query_norm = head_norm("self_attn.q_norm.weight"),
          .key_norm = head_norm("self_attn.k_norm.weight"),
          .attention_output = layer.linear("self_attn.o_proj", hidden, queries, config.output_bias),
          .mlp_norm = layer.vector("post_attention_layernorm.weight", hidden),
          .gate = layer.linear("mlp.gate_proj", inner, hidden, config.mlp_bias),
          .up = layer.linear("mlp.up_proj", inner, hidden, config.mlp_bias),
          .down = layer.linear("mlp.down_proj", hidden, inner, config.mlp_bias)};
}

EncoderTensors::Layer find_layer(const EncoderConfig& config, const Module& layer) {
  const int hidden = config.hidden_size;
  const int inner = config.intermediate_size;
  return {.query = layer.linear("attention.self.query", hidden, hidden),
          .key = layer.linear("attention.self.key", hidden, hidden),
          .value = layer.linear("attention.self.value", hidden, hidden),
          .attention_output = layer.linear("attention.output.dense", hidden, hidden),
          .attention_norm = layer.layer_norm("attention.output.LayerNorm", hidden),
          .up = layer.linear("intermediate.dense", inner, hidden),
          .down = layer.linear("output.dense", hidden, inner),
          .output_norm = layer.layer_norm("output.LayerNorm", hidden)};
}

/// A decoder saved without its head has no prefix, and Starling-RM has its own.
std::string root_of(const Checkpoint& checkpoint) {
  if (checkpoint.has("transformer.norm.weight")) return "transformer.";
  return checkpoint.has("norm.weight") ? "" : "model.";
}

}  // namespace

// Either name may hold a tied table. Where both exist, transformers does not tie them either.
std::string output_layer_name(const DecoderConfig& config, const Checkpoint& checkpoint) {
  const bool is_shared = config.tied_embeddings && !checkpoint.has("lm_head.weight");
  return is_shared ? root_of(checkpoint) + "embed_tokens" : "lm_head";
}

DecoderTensors find_tensors(const DecoderConfig& config, const Checkpoint& checkpoint) {
  const Module root{checkpoint, root_of(checkpoint)};
  const auto layer_at = [&](int index) {
    return Module{checkpoint, fmt::format("{}layers.{}.", root.prefix, index)};
  };
  if (layer_at(config.layers).has("input_layernorm.weight")) refuse_more_layers(config.layers);
  refuse_unused(config, layer_at(0));

  const auto table = [&](const std::string& name) {
    return Module{checkpoint, ""}.matrix(name, config.vocabulary_size, config.hidden_size);
  };
  const bool is_in_output = config.tied_embeddings && !root.has("embed_tokens.weight");
  const std::string input = is_in_output ? "lm_head" : root.prefix + "embed_tokens";
  const std::string output = output_layer_name(config, checkpoint);
  DecoderTensors tensors{.embedding = table(input), .output_is_embedding = input == output};
  if (config.writes_text) tensors.output = table(output);
  for (int index = 0; index < config.layers; ++index)
    tensors.layers.push_back(find_layer(config, layer_at(index)));
  tensors.final_norm = root.vector("norm.weight", config.hidden_size);
  return tensors;
}

EncoderTensors find_tensors(const EncoderConfig& config, const Checkpoint& checkpoint) {
  const std::string root = checkpoint.has("bert.embeddings.word_embeddings.weight") ? "bert." : "";
  const Module tables{checkpoint, root + "embeddings."};
  const int hidden = config.hidden_size;
  EncoderTensors tensors{
      .words = tables.matrix("word_embeddings", config.vocabulary_size, hidden),
      .positions = tables.matrix("position_embeddings", config.max_context, hidden),
      .segments = tables.matrix("token_type_embeddings", config.segment_kinds, hidden),
      .embedding_norm = tables.layer_norm("LayerNorm", hidden)};
  const auto layer_at = [&](int index) {
    return Module{checkpoint, fmt::format("{}encoder.layer.{}.", root, index)};
  };
  if (layer_at(config.layers).has("output.dense.weight")) refuse_more_layers(config.layers);
  for (int index = 0; index < config.layers; ++index)
    tensors.layers.push_back(find_layer(config, layer_at(index)));
  return tensors;
}

}  // namespace rollmark
