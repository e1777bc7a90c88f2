#include <algorithm>
#include <cmath>
#include <set>

#include "model/families/bert.h"

namespace rollmark {
namespace {

/// Near distances have a bucket each, and far ones share theirs. In f32, as in transformers.
int bucket_of(int distance, int buckets, int farthest) {
  const int near = buckets / 2;
  if (buckets <= 0 || std::abs(distance) <= near) return distance;
  const auto log_of = [near](int far) {
    return std::log(static_cast<float>(far) / static_cast<float>(near));
  };
  const float steps =
      log_of(std::abs(distance)) / log_of(farthest - 1) * static_cast<float>(near - 1);
  return (static_cast<int>(std::ceil(steps)) + near) * (distance < 0 ? -1 : 1);
}

/// A list of names, or a text in which | parts them.
std::set<std::string> names_in(const Settings& settings, const char* key) {
  const Json value = settings.get(key, Json::array());
  if (!value.is_string()) return settings.get<std::set<std::string>>(key, {});
  const std::string text = lowered(value.get<std::string>());
  std::set<std::string> names;
  for (const std::string_view name : split(text, '|')) names.emplace(trimmed(name));
  return names;
}

void refuse_other_forms(const Settings& settings, const ModelConfig& config) {
  for (const char* key : {"relative_attention", "share_att_key"}) {
    if (!settings.get(key, false)) settings.refuse(key);
  }
  if (names_in(settings, "pos_att_type") != std::set<std::string>{"c2p", "p2c"})
    settings.refuse("pos_att_type");
  settings.require<std::string>("hidden_act", "gelu");
  settings.require<std::string>("pooler_hidden_act", "gelu");
  settings.require("conv_kernel_size", 0);
  settings.require("embedding_size", config.hidden_size);
  settings.require("attention_head_size", config.head_size);
}

struct DebertaBlocks {
  BertBlocks bert;
  int table_rows;
  bool has_table_norm;
  std::vector<int> rows{};

  ModelDescription operator()(const ModelConfig& config, const Checkpoint& checkpoint) const {
    const Module at{checkpoint, bert.root_in(checkpoint) + "encoder."};
    RelativePositions relative{.table = at.matrix("rel_embeddings", table_rows, config.hidden_size),
                               .rows = rows};
    if (has_table_norm) relative.norm = bert.norm(at, "LayerNorm", config.hidden_size);
    ModelDescription model = bert(config, checkpoint);
    for (ModelDescription::Layer& layer : model.layers) {
      auto& attention = std::get<AttentionBlock>(layer.mixer);
      attention.relative = relative;
      // A score is the sum of three products.
      attention.form.scale = 1 / std::sqrt(3 * static_cast<float>(config.head_size));
    }
    return model;
  }
};

}  // namespace

ModelConfig read_deberta_v2(const Settings& settings) {
  ModelConfig config = read_encoder(settings);
  refuse_other_forms(settings, config);
  config.encoder_head = {.dense = "pooler.dense", .activation = Activation::gelu};
  BertBlocks bert{.root = "deberta.",
                  .epsilon = settings.get("layer_norm_eps", 1e-7F),
                  .segment_kinds = settings.get("type_vocab_size", 0),
                  .projection_suffix = "_proj"};
  if (!settings.get("position_biased_input", true)) bert.first_position.reset();

  const auto size_or = [&](const char* key, int otherwise) {
    return settings.get(key, -1) < 1 ? otherwise : settings.size(key, 1 << 20);
  };
  const int buckets = size_or("position_buckets", 0);
  const int farthest = size_or("max_relative_positions", config.max_context);
  if (buckets == 1 || buckets / 2 >= farthest - 1) settings.refuse("position_buckets");
  const int span = buckets > 0 ? buckets : farthest;
  DebertaBlocks blocks{bert, 2 * span, names_in(settings, "norm_rel_ebd").contains("layer_norm")};
  for (int distance = 1 - config.max_context; distance < config.max_context; ++distance)
    blocks.rows.push_back(
        std::clamp(bucket_of(distance, buckets, farthest) + span, 0, 2 * span - 1));
  config.describe = blocks;
  return config;
}

}  // namespace rollmark
