#include "model/families/decoder_blocks.h"

#include <cmath>

#include "model/tensor_parts.h"

namespace rollmark {
namespace {

using NormPlaces = DecoderBlocks::NormPlaces;
using QueryKeyNorms = DecoderBlocks::QueryKeyNorms;

/// The rows of some heads that lie `stride` apart. A device pairs each number of a head's first
/// half with one of its second, so the partners of a partial RoPE move there.
std::vector<std::int64_t> paired_rows(int heads, int stride, int size, int turning) {
  const int still = (size - turning) / 2;
  std::vector<std::int64_t> rows;
  for (int head = 0; head < heads; ++head) {
    for (const int half : {0, 1}) {
      for (int i = 0; i < turning / 2; ++i) rows.push_back(head * stride + half * turning / 2 + i);
      for (int i = 0; i < still; ++i) rows.push_back(head * stride + turning + half * still + i);
    }
  }
  return rows;
}

/// Finds the blocks of one layer.
struct LayerReader {
  const DecoderBlocks& how;
  const ModelConfig& config;
  Module at;
  int index;

  NormBlock norm(const std::string& name, int size) const {
    return {.weight = at.vector(name + ".weight", size),
            .epsilon = how.epsilon,
            .offset = how.norm_offset};
  }

  BlockResult result(const char* norm_name) const {
    BlockResult found{.scale = how.result_scale};
    if (how.norm_places != NormPlaces::before) found.norm = norm(norm_name, config.hidden_size);
    return found;
  }

  /// The queries, with any gates, the keys and the values.
  std::array<SavedLayer, 3> projections() const {
    const int queries = config.query_heads * config.head_size * (how.has_gated_attention ? 2 : 1);
    const int keys = config.kv_heads * config.head_size;
    const auto read = [this](const std::string& name, int outputs) {
      return at.linear("self_attn." + name, outputs, config.hidden_size, how.qkv_bias);
    };
    if (!how.is_fused) return {read("q_proj", queries), read("k_proj", keys), read("v_proj", keys)};
    const SavedLayer all = read("qkv_proj", queries + 2 * keys);
    return {slice(all, 0, queries), slice(all, queries, keys), slice(all, queries + keys, keys)};
  }

  void add_query_key_norms(AttentionBlock& block) const {
    if (how.query_key_norms == QueryKeyNorms::none) return;
    const bool is_whole = how.query_key_norms == QueryKeyNorms::of_projections;
    block.query_norm =
        norm("self_attn.q_norm", config.head_size * (is_whole ? config.query_heads : 1));
    block.key_norm = norm("self_attn.k_norm", config.head_size * (is_whole ? config.kv_heads : 1));
  }

  void sort_heads(AttentionBlock& block) const {
    const int size = config.head_size;
    if (how.turning == size && !how.has_gated_attention) return;
    const int stride = how.has_gated_attention ? 2 * size : size;
    if (how.has_gated_attention) {
      const SavedLayer from_first_gate = slice(block.query, size, block.query.weight.rows - size);
      block.gate = picked(from_first_gate, paired_rows(config.query_heads, stride, size, size));
    }
    block.query = picked(block.query, paired_rows(config.query_heads, stride, size, how.turning));
    block.key = picked(block.key, paired_rows(config.kv_heads, size, size, how.turning));
    for (std::optional<NormBlock>* one : {&block.query_norm, &block.key_norm}) {
      if (*one) (*one)->weight = picked((*one)->weight, paired_rows(1, size, size, how.turning));
    }
  }

  AttentionBlock attention() const {
    const auto [query, key, value] = projections();
    AttentionBlock block{
        .query = query,
        .key = key,
        .value = value,
        .output = at.linear("self_attn.o_proj", config.hidden_size,
                            config.query_heads * config.head_size, how.output_bias),
        .form = how.attention_form,
        .rope = how.ropes[index],
        .result = result("post_attention_layernorm")};
    block.form.window = how.windows[index];
    add_query_key_norms(block);
    sort_heads(block);
    return block;
  }

  FeedForwardBlock feed_forward() const {
    const int hidden = config.hidden_size;
    const int inner = config.intermediate_size;
    const auto half = [&](const char* name, int first) {
      if (!how.is_fused) return at.linear(name, inner, hidden, how.mlp_bias);
      return slice(at.linear("mlp.gate_up_proj", 2 * inner, hidden, how.mlp_bias), first, inner);
    };
    return {.gate = half("mlp.gate_proj", 0),
            .up = half("mlp.up_proj", inner),
            .down = at.linear("mlp.down_proj", hidden, inner, how.mlp_bias),
            .nonlinearity = how.nonlinearity,
            .result = result("post_feedforward_layernorm")};
  }

  /// Tensors that config.json has no use for mean that it describes another model.
  void refuse_unused() const {
    for (const auto& [name, is_used] :
         {std::pair("self_attn.q_proj.bias", how.qkv_bias),
          {"self_attn.o_proj.bias", how.output_bias},
          {"self_attn.q_norm.weight", how.query_key_norms != QueryKeyNorms::none},
          {"mlp.up_proj.bias", how.mlp_bias},
          {"post_feedforward_layernorm.weight", how.norm_places != NormPlaces::before}}) {
      if (is_used || !at.has(name)) continue;
      fail(ErrorCode::model,
           "The weights have {}{}, which the model in config.json lacks. Use the config.json and "
           "the "
           "weights of one save.",
           at.prefix, name);
    }
  }

  ModelDescription::Layer layer() const {
    refuse_unused();
    ModelDescription::Layer found;
    if (const auto block = how.recurrent ? how.recurrent(config, at, index) : std::nullopt) {
      found.mixer = *block;
    } else {
      found.mixer = attention();
    }
    if (auto block = how.experts ? how.experts(config, at, index) : std::nullopt) {
      found.feed_forward = std::move(*block);
    } else {
      found.feed_forward = feed_forward();
    }
    if (how.norm_places == NormPlaces::after) return found;
    const bool is_around = how.norm_places == NormPlaces::around;
    found.mixer_norm = norm("input_layernorm", config.hidden_size);
    found.feed_forward_norm = norm(
        is_around ? "pre_feedforward_layernorm" : "post_attention_layernorm", config.hidden_size);
    return found;
  }
};

}  // namespace

DecoderBlocks::DecoderBlocks(const Settings& settings, const ModelConfig& config)
    : epsilon(static_cast<float>(settings.get("rms_norm_eps", 1e-6))),
      nonlinearity(read_nonlinearity(settings, "hidden_act")),
      turning(config.head_size),
      attention_form{.scale = 1 / std::sqrt(static_cast<float>(config.head_size))},
      windows(config.layers),
      ropes(config.layers) {}

void DecoderBlocks::slide_with_own_rope(std::vector<int> of_layers) {
  windows = std::move(of_layers);
  for (std::size_t layer = 0; layer < windows.size(); ++layer)
    ropes[layer] = windows[layer] > 0 ? 1 : 0;
}

ModelDescription DecoderBlocks::operator()(const ModelConfig& config,
                                           const Checkpoint& checkpoint) const {
  const Module root{checkpoint, decoder_root(checkpoint)};
  const auto layer_at = [&](int index) {
    return LayerReader{
        *this, config, {checkpoint, fmt::format("{}layers.{}.", root.prefix, index)}, index};
  };
  if (layer_at(config.layers).at.has("post_attention_layernorm.weight"))
    refuse_more_layers(config.layers);

  const auto table = [&](const std::string& name) {
    return Module{checkpoint, ""}.matrix(name, config.vocabulary_size, config.hidden_size);
  };
  const std::string output = output_layer_name(config, checkpoint);
  const bool is_in_output = config.tied_embeddings && !root.has("embed_tokens.weight");
  const std::string input = is_in_output ? output : root.prefix + "embed_tokens";
  ModelDescription model{
      .embedding = {.tokens = table(input), .scale = embedding_scale},
      .output = {.is_tied = input == output, .scale = logit_scale, .cap = logit_cap}};
  if (config.writes_text) model.output.table = table(output);
  for (int index = 0; index < config.layers; ++index)
    model.layers.push_back(layer_at(index).layer());
  model.output.norm = LayerReader{*this, config, root, 0}.norm("norm", config.hidden_size);
  return model;
}

}  // namespace rollmark
