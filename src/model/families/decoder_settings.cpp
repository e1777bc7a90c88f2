#include "model/families/decoder_settings.h"

#include <algorithm>

namespace rollmark {
namespace {

bool writes_text(const Settings& settings) {
  const auto classes = settings.get<std::vector<std::string>>("architectures", {});
  return std::ranges::all_of(classes, [](const std::string& name) {
    return name.find("For") == std::string::npos || name.ends_with("ForCausalLM") ||
           name.ends_with("ForConditionalGeneration");
  });
}

}  // namespace

Settings text_settings(const Settings& settings) {
  if (!settings.has("text_config")) return settings;
  if (!settings.get<Json>("text_config").is_object()) settings.refuse("text_config");
  Json outer = Json::object();
  for (const char* key : {"architectures", "tie_word_embeddings"}) {
    if (settings.has(key)) outer[key] = settings.get<Json>(key);
  }
  return Settings(settings.get<Json>("text_config")).with(outer);
}

ModelConfig read_decoder(const Settings& settings) {
  settings.require("is_causal", true);
  ModelConfig config;
  config.vocabulary_size = settings.size("vocab_size", 1 << 22);
  config.hidden_size = settings.size("hidden_size", most_width);
  config.intermediate_size = settings.size("intermediate_size", most_width);
  config.layers = settings.size("num_hidden_layers", 1024);
  config.max_context = settings.size("max_position_embeddings", most_positions, 2048);
  config.query_heads = settings.size("num_attention_heads", most_heads);
  config.kv_heads = settings.size("num_key_value_heads", most_heads, config.query_heads);
  if (config.query_heads % config.kv_heads != 0) settings.refuse("num_key_value_heads");
  config.head_size = settings.size("head_dim", 4096, config.hidden_size / config.query_heads);
  if (config.head_size == 0 || config.head_size % 2 != 0) settings.refuse("head_dim");
  config.writes_text = writes_text(settings);
  config.tied_embeddings = settings.get("tie_word_embeddings", false);
  return config;
}

Nonlinearity read_nonlinearity(const Settings& settings, const char* key) {
  const auto name = settings.get<std::string>(key, "silu");
  if (name == "silu" || name == "swish") return Nonlinearity::silu;
  if (name == "gelu_pytorch_tanh" || name == "gelu_new") return Nonlinearity::gelu_tanh;
  if (name != "gelu") settings.refuse(key);
  return Nonlinearity::gelu;
}

std::vector<bool> layers_of_kind(const Settings& settings, int layers, std::string_view kind,
                                 const std::function<bool(int layer)>& by_default) {
  const auto types = settings.get<std::vector<std::string>>("layer_types", {});
  const auto known = std::ranges::count(types, kind) + std::ranges::count(types, "full_attention");
  if (!types.empty() && (std::ssize(types) != layers || known != layers))
    settings.refuse("layer_types");
  std::vector<bool> found(layers);
  for (int layer = 0; layer < layers; ++layer)
    found[layer] = types.empty() ? by_default(layer) : types[layer] == kind;
  return found;
}

std::vector<int> read_windows(const Settings& settings, int layers,
                              const std::function<bool(int layer)>& slides_by_default) {
  const int window = settings.size("sliding_window", most_positions, 0);
  std::vector<int> windows;
  for (const bool slides : layers_of_kind(settings, layers, "sliding_attention", slides_by_default))
    windows.push_back(slides ? window : 0);
  return windows;
}

}  // namespace rollmark
