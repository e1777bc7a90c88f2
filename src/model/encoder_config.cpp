#include "model/encoder_config.h"

#include "model/settings.h"

namespace rollmark {
namespace {

EncoderConfig read_config(const Settings& settings) {
  if (settings.get<std::string>("hidden_act", "gelu") != "gelu") settings.refuse("hidden_act");
  if (settings.get<std::string>("position_embedding_type", "absolute") != "absolute") {
    settings.refuse("position_embedding_type");
  }
  if (settings.get("is_decoder", false)) settings.refuse("is_decoder");
  if (settings.get("is_causal", false)) settings.refuse("is_causal");
  const EncoderConfig config{
      .vocabulary_size = settings.size("vocab_size", 1 << 22),
      .hidden_size = settings.size("hidden_size", 1 << 16),
      .intermediate_size = settings.size("intermediate_size", 1 << 18),
      .layers = settings.size("num_hidden_layers", 1024),
      .heads = settings.size("num_attention_heads", 1024),
      .max_context = settings.size("max_position_embeddings", 1 << 20, 512),
      .segment_kinds = settings.size("type_vocab_size", 1024, 2),
      .norm_epsilon = static_cast<float>(settings.get("layer_norm_eps", 1e-12))};
  if (config.hidden_size % config.heads != 0) settings.refuse("num_attention_heads");
  return config;
}

}  // namespace

EncoderConfig read_encoder_config(const std::filesystem::path& folder) {
  const auto path = folder / "config.json";
  const Settings settings(read_json_object(path));
  return at_place(path.string(), [&] { return read_config(settings); });
}

}  // namespace rollmark
