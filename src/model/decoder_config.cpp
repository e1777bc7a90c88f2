#include "model/decoder_config.h"

#include <algorithm>

#include "model/rope.h"
#include "model/settings.h"

namespace rollmark {
namespace {

/// What differs between the families, with transformers' defaults for absent keys.
struct Family {
  std::string_view type;
  int max_context;
  /// 0: as many as there are query heads.
  int kv_heads = 0;
  /// 0: the hidden size over the heads.
  int head_size = 0;
};

constexpr std::array<Family, 4> families{{
    {.type = "llama", .max_context = 2048},
    {.type = "mistral", .max_context = 131072, .kv_heads = 8},
    {.type = "qwen2", .max_context = 32768, .kv_heads = 32},
    {.type = "qwen3", .max_context = 32768, .kv_heads = 32, .head_size = 128},
}};

constexpr int most_width = 1 << 18;
constexpr int most_heads = 1 << 10;
constexpr int most_positions = 1 << 30;

const Family& find_family(const Settings& settings) {
  const auto type = settings.get<std::string>("model_type");
  const auto* family = std::ranges::find(families, type, &Family::type);
  if (family == families.end()) {
    fail(ErrorCode::model,
         "the model type \"{}\" is not supported. Use a Llama, Mistral, Qwen2 or Qwen3 model or, "
         "for a reward, also a BERT.",
         excerpt(type));
  }
  return *family;
}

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

void read_sizes(const Settings& settings, const Family& family, DecoderConfig& config) {
  config.vocabulary_size = settings.size("vocab_size", 1 << 22);
  config.hidden_size = settings.size("hidden_size", most_width);
  config.intermediate_size = settings.size("intermediate_size", most_width);
  config.layers = settings.size("num_hidden_layers", 1024);
  config.max_context = settings.size("max_position_embeddings", most_positions, family.max_context);
  config.query_heads = settings.size("num_attention_heads", most_heads);

  const bool same_heads = family.kv_heads == 0 || settings.is_null("num_key_value_heads");
  config.kv_heads = settings.size("num_key_value_heads", most_heads,
                                  same_heads ? config.query_heads : family.kv_heads);
  if (config.query_heads % config.kv_heads != 0) settings.refuse("num_key_value_heads");

  const int even_share = config.hidden_size / config.query_heads;
  config.head_size =
      settings.size("head_dim", 4096, family.head_size == 0 ? even_share : family.head_size);
  if (config.head_size == 0 || config.head_size % 2 != 0) settings.refuse("head_dim");
}

std::vector<int> read_windows(const Settings& settings, const Family& family, int layers) {
  std::vector<int> windows(layers, 0);
  const bool is_qwen = family.type.starts_with("qwen");
  const bool slides =
      is_qwen ? settings.get("use_sliding_window", false) : family.type == "mistral";
  if (!slides || settings.is_null("sliding_window")) return windows;

  const int window = settings.size("sliding_window", most_positions, 4096);
  const int first_sliding = is_qwen ? settings.get("max_window_layers", 28) : 0;
  const auto types = settings.get<std::vector<std::string>>("layer_types", {});
  if (!types.empty() && std::ssize(types) != layers) settings.refuse("layer_types");
  for (int layer = 0; layer < layers; ++layer) {
    const bool is_sliding =
        types.empty() ? layer >= first_sliding : types[layer] == "sliding_attention";
    if (is_sliding) windows[layer] = window;
  }
  return windows;
}

std::vector<Token> read_end_tokens(const Settings& settings) {
  if (!settings.has("eos_token_id")) return {};
  if (settings.get<Json>("eos_token_id").is_array()) {
    return settings.get<std::vector<Token>>("eos_token_id");
  }
  return {settings.get<Token>("eos_token_id")};
}

void add_to(ModelOutline& outline, const Settings& settings) {
  if (settings.has("vocab_size")) outline.vocabulary_size = settings.size("vocab_size", 1 << 22);
  if (settings.has("max_position_embeddings"))
    outline.max_context = settings.size("max_position_embeddings", most_positions);
  // The later file's come first, and the first is the usual one.
  std::vector<Token> ends = read_end_tokens(settings);
  for (const Token id : outline.end_tokens) {
    if (std::ranges::count(ends, id) == 0) ends.push_back(id);
  }
  outline.end_tokens = std::move(ends);
}

DecoderConfig read_config(const Settings& settings) {
  const Family& family = find_family(settings);
  refuse_unsupported(settings);
  DecoderConfig config;
  read_sizes(settings, family, config);
  config.writes_text = writes_text(settings);
  read_rope(settings, config);
  config.norm_epsilon = static_cast<float>(settings.get("rms_norm_eps", 1e-6));
  config.tied_embeddings = settings.get("tie_word_embeddings", false);

  const bool has_bias_option = family.type == "llama" || family.type == "qwen3";
  config.output_bias = has_bias_option && settings.get("attention_bias", false);
  config.qkv_bias = config.output_bias || family.type == "qwen2";
  config.mlp_bias = family.type == "llama" && settings.get("mlp_bias", false);
  config.query_key_norms = family.type == "qwen3";
  config.windows = read_windows(settings, family, config.layers);
  return config;
}

}  // namespace

DecoderConfig read_decoder_config(const std::filesystem::path& folder) {
  const auto path = folder / "config.json";
  const Settings settings(read_json_object(path));
  DecoderConfig config = at_place(path.string(), [&] { return read_config(settings); });
  config.end_tokens = read_outline(folder).end_tokens;
  return config;
}

ModelOutline read_outline(const std::filesystem::path& folder) {
  ModelOutline outline;
  for (const char* name : {"config.json", "generation_config.json"}) {
    const auto path = folder / name;
    if (!std::filesystem::exists(path)) continue;
    const Settings settings(read_json_object(path));
    at_place(path.string(), [&] {
      // A model that also sees images keeps these apart.
      if (settings.has("text_config")) add_to(outline, Settings(settings.get<Json>("text_config")));
      add_to(outline, settings);
    });
  }
  return outline;
}

}  // namespace rollmark
