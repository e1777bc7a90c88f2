#include "model/decoder_weights.h"

#include <algorithm>

#include "core/fail.h"
#include "device/batch.h"
#include "device/dtype.h"

namespace rollmark {
namespace {

/// Tensors that config.json has no use for mean that it describes another model.
void refuse_unused(const DecoderConfig& config, const Checkpoint& checkpoint,
                   const std::string& prefix) {
  for (const auto& [name, is_used] : {std::pair("self_attn.q_proj.bias", config.qkv_bias),
                                      {"self_attn.o_proj.bias", config.output_bias},
                                      {"self_attn.q_norm.weight", config.query_key_norms},
                                      {"mlp.up_proj.bias", config.mlp_bias}}) {
    if (is_used || !checkpoint.has(prefix + name)) continue;
    fail(ErrorCode::model,
         "The weights have {}{}, which the model in config.json lacks. Use the config.json and the "
         "weights of one save.",
         prefix, name);
  }
}

/// In parts, so that the inner activations of a batch stay in a core's cache.
std::vector<MlpPart> load_mlp(const DecoderConfig& config, const Checkpoint& checkpoint,
                              const std::string& prefix, cpu::Products& products) {
  constexpr int most_units = 2048;
  const int hidden = config.hidden_size;
  const int inner = config.intermediate_size;
  const auto gate = read_rows(checkpoint, prefix + "gate_proj", inner, hidden, config.mlp_bias);
  const auto up = read_rows(checkpoint, prefix + "up_proj", inner, hidden, config.mlp_bias);
  const auto down = read_rows(checkpoint, prefix + "down_proj", hidden, inner, config.mlp_bias);

  const int units = round_up(divide_up(inner, divide_up(inner, most_units)), cpu::depth_step);
  std::vector<MlpPart> parts;
  for (int start = 0; start < inner; start += units) {
    const int count = std::min(units, inner - start);
    parts.push_back({.gate_up = cpu::Linear::gated(products, cpu::some_outputs(gate, start, count),
                                                   cpu::some_outputs(up, start, count)),
                     .down = {products, read_some_inputs(checkpoint, prefix + "down_proj", down,
                                                         start, count)}});
  }
  return parts;
}

LayerWeights load_layer(const DecoderConfig& config, const Checkpoint& checkpoint,
                        const std::string& prefix, cpu::Products& products) {
  const int hidden = config.hidden_size;
  const int queries = config.query_heads * config.head_size;
  const int keys = config.kv_heads * config.head_size;
  const auto rows = [&](const char* name, int outputs, int inputs, bool has_bias) {
    return read_rows(checkpoint, prefix + name, outputs, inputs, has_bias);
  };
  const auto head_norm = [&](const char* name) {
    if (!config.query_key_norms) return std::vector<float>();
    return checkpoint.vector(prefix + name, config.head_size);
  };
  return {
      .attention_norm = checkpoint.vector(prefix + "input_layernorm.weight", hidden),
      .query_key_value = {products,
                          cpu::stacked({rows("self_attn.q_proj", queries, hidden, config.qkv_bias),
                                        rows("self_attn.k_proj", keys, hidden, config.qkv_bias),
                                        rows("self_attn.v_proj", keys, hidden, config.qkv_bias)})},
      .query_norm = head_norm("self_attn.q_norm.weight"),
      .key_norm = head_norm("self_attn.k_norm.weight"),
      .attention_output = {products, rows("self_attn.o_proj", hidden, queries, config.output_bias)},
      .mlp_norm = checkpoint.vector(prefix + "post_attention_layernorm.weight", hidden),
      .mlp = load_mlp(config, checkpoint, prefix + "mlp.", products),
  };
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

DecoderWeights load_decoder_weights(const DecoderConfig& config, const Checkpoint& checkpoint,
                                    Dtype dtype, cpu::Products& products,
                                    const std::stop_token& stop) {
  const std::string root = root_of(checkpoint);
  const auto layer_prefix = [&](int layer) { return fmt::format("{}layers.{}.", root, layer); };
  if (checkpoint.has(layer_prefix(config.layers) + "input_layernorm.weight")) {
    refuse_more_layers(config.layers);
  }
  refuse_unused(config, checkpoint, layer_prefix(0));

  const auto table = [&](const std::string& name) {
    return read_rows(checkpoint, name, config.vocabulary_size, config.hidden_size);
  };
  const bool is_in_output = config.tied_embeddings && !checkpoint.has(root + "embed_tokens.weight");
  const auto input = table(is_in_output ? "lm_head" : root + "embed_tokens");
  std::optional<cpu::Linear> output;
  if (config.writes_text) output.emplace(products, table(output_layer_name(config, checkpoint)));

  std::vector<LayerWeights> layers;
  for (int layer = 0; layer < config.layers; ++layer) {
    throw_if_stopped(stop);
    layers.push_back(load_layer(config, checkpoint, layer_prefix(layer), products));
  }
  return {.embedding = Embedding(input, unquantised(dtype), products.pool()),
          .layers = std::move(layers),
          .final_norm = checkpoint.vector(root + "norm.weight", config.hidden_size),
          .output = std::move(output)};
}

}  // namespace rollmark
