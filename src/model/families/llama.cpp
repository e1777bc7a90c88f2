#include "model/families/llama.h"

#include <algorithm>

#include "model/model_tensors.h"
#include "model/rope.h"

namespace rollmark {
namespace {

constexpr int most_width = 1 << 18;
constexpr int most_heads = 1 << 10;

void refuse_unsupported(const Settings& settings) {
  if (settings.has("quantization_config")) {
    fail(ErrorCode::model,
         "quantised checkpoints are not supported. Use the model's f32, f16 or bf16 release.");
  }
  const auto activation = settings.get<std::string>("hidden_act", "silu");
  if (activation != "silu" && activation != "swish") settings.refuse("hidden_act");
  if (!settings.get("is_causal", true)) settings.refuse("is_causal");
}

bool writes_text(const Settings& settings) {
  const auto classes = settings.get<std::vector<std::string>>("architectures", {});
  return std::ranges::none_of(classes, [](const std::string& name) {
    return name.find("For") != std::string::npos && !name.ends_with("ForCausalLM");
  });
}

void read_sizes(const Settings& settings, const LlamaVariant& variant, ModelConfig& config) {
  config.vocabulary_size = settings.size("vocab_size", 1 << 22);
  config.hidden_size = settings.size("hidden_size", most_width);
  config.intermediate_size = settings.size("intermediate_size", most_width);
  config.layers = settings.size("num_hidden_layers", 1024);
  config.max_context =
      settings.size("max_position_embeddings", most_positions, variant.max_context);
  config.query_heads = settings.size("num_attention_heads", most_heads);

  const bool same_heads = variant.kv_heads == 0 || settings.is_null("num_key_value_heads");
  config.kv_heads = settings.size("num_key_value_heads", most_heads,
                                  same_heads ? config.query_heads : variant.kv_heads);
  if (config.query_heads % config.kv_heads != 0) settings.refuse("num_key_value_heads");

  const int even_share = config.hidden_size / config.query_heads;
  config.head_size =
      settings.size("head_dim", 4096, variant.head_size == 0 ? even_share : variant.head_size);
  if (config.head_size == 0 || config.head_size % 2 != 0) settings.refuse("head_dim");
}

std::vector<int> read_windows(const Settings& settings, const LlamaVariant& variant, int layers) {
  std::vector<int> windows(layers, 0);
  if (!variant.first_sliding_layer || settings.is_null("sliding_window")) return windows;
  const int window = settings.size("sliding_window", most_positions, 4096);
  const auto types = settings.get<std::vector<std::string>>("layer_types", {});
  if (!types.empty() && std::ssize(types) != layers) settings.refuse("layer_types");
  for (int layer = 0; layer < layers; ++layer) {
    const bool is_sliding =
        types.empty() ? layer >= *variant.first_sliding_layer : types[layer] == "sliding_attention";
    if (is_sliding) windows[layer] = window;
  }
  return windows;
}

/// Tensors that config.json has no use for mean that it describes another model.
void refuse_unused(const LlamaVariant& variant, const Module& layer) {
  for (const auto& [name, is_used] : {std::pair("self_attn.q_proj.bias", variant.qkv_bias),
                                      {"self_attn.o_proj.bias", variant.output_bias},
                                      {"self_attn.q_norm.weight", variant.query_key_norms},
                                      {"mlp.up_proj.bias", variant.mlp_bias}}) {
    if (is_used || !layer.has(name)) continue;
    fail(ErrorCode::model,
         "The weights have {}{}, which the model in config.json lacks. Use the config.json and the "
         "weights of one save.",
         layer.prefix, name);
  }
}

struct LlamaBlocks {
  LlamaVariant variant;
  float epsilon;
  std::vector<int> windows;

  NormBlock norm(const Module& module, const std::string& name, int size) const {
    return {.weight = module.vector(name + ".weight", size), .epsilon = epsilon};
  }

  ModelDescription::Layer layer(const ModelConfig& config, const Module& at, int window) const {
    const int hidden = config.hidden_size;
    const int inner = config.intermediate_size;
    const int queries = config.query_heads * config.head_size;
    const int keys = config.kv_heads * config.head_size;
    AttentionBlock attention{
        .query = at.linear("self_attn.q_proj", queries, hidden, variant.qkv_bias),
        .key = at.linear("self_attn.k_proj", keys, hidden, variant.qkv_bias),
        .value = at.linear("self_attn.v_proj", keys, hidden, variant.qkv_bias),
        .output = at.linear("self_attn.o_proj", hidden, queries, variant.output_bias),
        .window = window};
    if (variant.query_key_norms) {
      attention.query_norm = norm(at, "self_attn.q_norm", config.head_size);
      attention.key_norm = norm(at, "self_attn.k_norm", config.head_size);
    }
    return {.attention_norm = norm(at, "input_layernorm", hidden),
            .attention = std::move(attention),
            .feed_forward_norm = norm(at, "post_attention_layernorm", hidden),
            .feed_forward = {.gate = at.linear("mlp.gate_proj", inner, hidden, variant.mlp_bias),
                             .up = at.linear("mlp.up_proj", inner, hidden, variant.mlp_bias),
                             .down = at.linear("mlp.down_proj", hidden, inner, variant.mlp_bias)}};
  }

  ModelDescription operator()(const ModelConfig& config, const Checkpoint& checkpoint) const {
    const Module root{checkpoint, decoder_root(checkpoint)};
    const auto layer_at = [&](int index) {
      return Module{checkpoint, fmt::format("{}layers.{}.", root.prefix, index)};
    };
    if (layer_at(config.layers).has("input_layernorm.weight")) refuse_more_layers(config.layers);
    refuse_unused(variant, layer_at(0));

    const auto table = [&](const std::string& name) {
      return Module{checkpoint, ""}.matrix(name, config.vocabulary_size, config.hidden_size);
    };
    const bool is_in_output = config.tied_embeddings && !root.has("embed_tokens.weight");
    const std::string input = is_in_output ? "lm_head" : root.prefix + "embed_tokens";
    const std::string output = output_layer_name(config, checkpoint);
    ModelDescription model{.embedding = {table(input)}, .output = {.is_tied = input == output}};
    if (config.writes_text) model.output.table = table(output);
    for (int index = 0; index < config.layers; ++index)
      model.layers.push_back(layer(config, layer_at(index), windows[index]));
    model.output.norm = norm(root, "norm", config.hidden_size);
    return model;
  }
};

}  // namespace

ModelConfig read_llama_variant(const Settings& settings, const LlamaVariant& variant) {
  refuse_unsupported(settings);
  ModelConfig config;
  read_sizes(settings, variant, config);
  config.writes_text = writes_text(settings);
  read_rope(settings, config);
  config.tied_embeddings = settings.get("tie_word_embeddings", false);
  config.describe = LlamaBlocks{variant, static_cast<float>(settings.get("rms_norm_eps", 1e-6)),
                                read_windows(settings, variant, config.layers)};
  return config;
}

ModelConfig read_llama(const Settings& settings) {
  const bool has_bias = settings.get("attention_bias", false);
  return read_llama_variant(
      settings,
      {.qkv_bias = has_bias, .output_bias = has_bias, .mlp_bias = settings.get("mlp_bias", false)});
}

}  // namespace rollmark
