#include "model/model_config.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "model/families/families.h"

namespace rollmark {
namespace {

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

ModelConfig read_by_family(const Settings& settings) {
  const auto type = settings.get<std::string>("model_type");
  if (settings.has("quantization_config")) {
    fail(ErrorCode::model,
         "quantised checkpoints are not supported. Use the model's f32, f16 or bf16 release.");
  }
  for (const auto& [name, read] : families) {
    if (name == type) return read(settings);
  }
  fail(ErrorCode::model,
       "the model type \"{}\" is not supported. Serve it with vLLM or SGLang and give --server, "
       "or use one of these: {}.",
       excerpt(type), fmt::join(std::views::keys(families), ", "));
}

}  // namespace

ModelConfig read_model_config(const std::filesystem::path& folder) {
  const auto path = folder / "config.json";
  const Settings settings(read_json_object(path));
  ModelConfig config = at_place(path.string(), [&] { return read_by_family(settings); });
  if (config.is_causal) config.end_tokens = read_outline(folder).end_tokens;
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
