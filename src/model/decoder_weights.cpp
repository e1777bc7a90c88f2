#include "model/decoder_weights.h"

#include <algorithm>

#include "core/fail.h"
#include "device/batch.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark {
namespace {

cpu::WeightRows read_rows(const Checkpoint& checkpoint, const std::string& name, int outputs,
                          int inputs, bool has_bias = false) {
  const StoredTensor& tensor = checkpoint.tensor(name + ".weight", {outputs, inputs});
  const auto read = [&tensor, width = static_cast<std::size_t>(inputs)](int first, int count,
                                                                        float* into) {
    tensor.read(first * width, {into, count * width});
  };
  cpu::WeightRows rows{.outputs = outputs, .inputs = inputs, .read = read};
  if (has_bias) rows.bias = checkpoint.vector(name + ".bias", outputs);
  return rows;
}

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

LayerWeights load_layer(const DecoderConfig& config, const Checkpoint& checkpoint,
                        const std::string& prefix, cpu::Products& products) {
  const int hidden = config.hidden_size;
  const int inner = config.intermediate_size;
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
      .gate_up = cpu::Linear::gated(products, rows("mlp.gate_proj", inner, hidden, config.mlp_bias),
                                    rows("mlp.up_proj", inner, hidden, config.mlp_bias)),
      .down = {products, rows("mlp.down_proj", hidden, inner, config.mlp_bias)},
  };
}

}  // namespace

Embedding::Embedding(const cpu::WeightRows& rows, Dtype dtype)
    : dtype_(dtype), width_(rows.inputs), table_(rows.outputs * width_ * size_of(dtype)) {
  constexpr int chunk = 64;
  std::vector<float> staging(chunk * width_);
  for (int first = 0; first < rows.outputs; first += chunk) {
    const int count = std::min(chunk, rows.outputs - first);
    rows.read(first, count, staging.data());
    cpu::narrow({staging.data(), count * width_}, dtype,
                table_.data() + first * width_ * size_of(dtype));
  }
}

void Embedding::look_up(Token token, float* into) const {
  cpu::widen(table_.data() + token * width_ * size_of(dtype_), dtype_, {into, width_});
}

DecoderWeights load_decoder_weights(const DecoderConfig& config, const Checkpoint& checkpoint,
                                    Dtype dtype, cpu::Products& products,
                                    const std::stop_token& stop) {
  // A decoder saved without its head has no prefix. It still runs if its embeddings are tied.
  const std::string root = checkpoint.has("norm.weight") ? "" : "model.";
  const auto layer_prefix = [&](int layer) { return fmt::format("{}layers.{}.", root, layer); };
  if (checkpoint.has(layer_prefix(config.layers) + "input_layernorm.weight")) {
    fail(ErrorCode::model,
         "The weights have more layers than the {} of config.json. Use the config.json and the "
         "weights of one save.",
         config.layers);
  }

  refuse_unused(config, checkpoint, layer_prefix(0));

  // Either name may hold a tied table. Where both exist, transformers does not tie them either.
  std::string input_name = root + "embed_tokens";
  std::string output_name = "lm_head";
  if (config.tied_embeddings && !checkpoint.has(output_name + ".weight")) output_name = input_name;
  if (config.tied_embeddings && !checkpoint.has(input_name + ".weight")) input_name = output_name;
  const auto input = read_rows(checkpoint, input_name, config.vocabulary_size, config.hidden_size);
  const auto output =
      read_rows(checkpoint, output_name, config.vocabulary_size, config.hidden_size);

  std::vector<LayerWeights> layers;
  for (int layer = 0; layer < config.layers; ++layer) {
    throw_if_stopped(stop);
    layers.push_back(load_layer(config, checkpoint, layer_prefix(layer), products));
  }
  return {.embedding = Embedding(input, dtype),
          .layers = std::move(layers),
          .final_norm = checkpoint.vector(root + "norm.weight", config.hidden_size),
          .output = {products, output}};
}

}  // namespace rollmark
