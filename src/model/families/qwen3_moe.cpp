#include <algorithm>

#include "model/families/decoder_blocks.h"
#include "model/tensor_parts.h"

namespace rollmark {
namespace {

struct QwenExperts {
  int count;
  int chosen;
  int inner;
  bool renormalises;
  Nonlinearity nonlinearity;
  int step;
  std::vector<int> dense_layers;

  /// Each expert may have tensors of its own, or a part of two that all share.
  FeedForwardBlock expert(const Module& at, int number, int hidden) const {
    const auto own = [&](const char* name, int outputs, int inputs) {
      return at.linear(fmt::format("{}.{}", number, name), outputs, inputs, false);
    };
    const auto half = [&](const char* name, int which) {
      if (!at.has("gate_up_proj")) return own(name, inner, hidden);
      const SavedTensor all =
          at.flattened("gate_up_proj", {count, std::int64_t{2} * inner, hidden});
      return SavedLayer{slice(all, (2 * number + which) * inner, inner)};
    };
    const auto down = [&] {
      if (!at.has("down_proj")) return own("down_proj", hidden, inner);
      return SavedLayer{
          slice(at.flattened("down_proj", {count, hidden, inner}), number * hidden, hidden)};
    };
    return {half("gate_proj", 0), half("up_proj", 1), down(), nonlinearity};
  }

  std::optional<ExpertsBlock> operator()(const ModelConfig& config, const Module& layer,
                                         int index) const {
    if ((index + 1) % step != 0 || std::ranges::count(dense_layers, index) > 0) return std::nullopt;
    ExpertsBlock block{.router = layer.linear("mlp.gate", count, config.hidden_size, false),
                       .experts = {},
                       .chosen = chosen,
                       .renormalises = renormalises};
    for (int number = 0; number < count; ++number)
      block.experts.push_back(
          expert({layer.checkpoint, layer.prefix + "mlp.experts."}, number, config.hidden_size));
    return block;
  }
};

}  // namespace

ModelConfig read_qwen3_moe(const Settings& given) {
  const Settings settings = given.with_defaults({{"max_position_embeddings", 32768},
                                                 {"num_key_value_heads", 4},
                                                 {"sliding_window", 4096},
                                                 {"num_experts_per_tok", 8}});
  ModelConfig config = read_decoder(settings);
  add_rope(settings, config);
  DecoderBlocks blocks(settings, config);
  blocks.qkv_bias = blocks.output_bias = settings.get("attention_bias", false);
  blocks.query_key_norms = DecoderBlocks::QueryKeyNorms::of_heads;
  if (settings.get("use_sliding_window", false))
    blocks.windows.assign(config.layers, settings.size("sliding_window", most_positions, 0));
  const int count =
      settings.size("num_experts", 2048, settings.size("num_local_experts", 2048, 128));
  blocks.experts =
      QwenExperts{.count = count,
                  .chosen = settings.size("num_experts_per_tok", count),
                  .inner = settings.size("moe_intermediate_size", most_width, 768),
                  .renormalises = settings.get("norm_topk_prob", false),
                  .nonlinearity = blocks.nonlinearity,
                  .step = settings.size("decoder_sparse_step", 1024, 1),
                  .dense_layers = settings.get<std::vector<int>>("mlp_only_layers", {})};
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
