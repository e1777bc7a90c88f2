#include "text/tokenizer_config.h"

#include <map>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/strings.h"

namespace rollmark {
namespace {

Json read_if_present(const std::filesystem::path& path) {
  return std::filesystem::exists(path) ? read_json_object(path) : Json::object();
}

std::optional<std::string> named_template(const Json& templates, std::string_view name) {
  for (const Json& named : templates) {
    const bool is_it = named.is_object() && named.value("name", Json()) == name;
    if (is_it && named.value("template", Json()).is_string()) return named["template"];
  }
  return std::nullopt;
}

/// As in transformers, one that is named `tool_use` comes first for a conversation with tools.
std::optional<std::string> read_chat_template(const std::filesystem::path& folder,
                                              const Json& config, bool has_tools) {
  if (has_tools && std::filesystem::exists(folder / tool_template_file))
    return read_file(folder / tool_template_file);
  const auto own_file = folder / "chat_template.jinja";
  if (std::filesystem::exists(own_file)) return read_file(own_file);
  const Json templates = config.value("chat_template", Json());
  if (templates.is_string()) return templates.get<std::string>();
  const auto for_tools = has_tools ? named_template(templates, "tool_use") : std::nullopt;
  return for_tools ? for_tools : named_template(templates, "default");
}

}  // namespace

Json read_tokenizer_config(const std::filesystem::path& folder) {
  Json config = read_if_present(folder / "tokenizer_config.json");
  if (!config.contains("added_tokens_decoder")) {
    config.update(read_if_present(folder / "special_tokens_map.json"));
  }
  return config;
}

std::string read_tokenizer_json(const std::filesystem::path& folder, const Json& config) {
  const auto path = folder / "tokenizer.json";
  const Json kind = config.value("tokenizer_class", Json());
  const bool is_llama = kind == "LlamaTokenizer" || kind == "LlamaTokenizerFast";
  if (!is_llama ||
      read_if_present(folder / "config.json").value("model_type", Json()) == "mistral") {
    return read_file(path);
  }
  // Not the ordered type: a vocabulary has too many keys for it.
  nlohmann::json tokenizer = nlohmann::json::parse(read_file(path), nullptr, false);
  const auto fallback = "/model/byte_fallback"_json_pointer;
  if (!tokenizer.contains(fallback) || tokenizer[fallback] != true) return read_file(path);

  std::string scheme = config.value("legacy", Json()) == true ? "always" : "first";
  if (config.value("add_prefix_space", Json()) == false) scheme = "never";
  tokenizer["normalizer"] = nullptr;
  tokenizer["pre_tokenizer"] = {
      {"type", "Metaspace"}, {"replacement", "▁"}, {"prepend_scheme", scheme}, {"split", false}};
  return tokenizer.dump();
}

Json added_tokens(const Json& config) {
  const Json listed = config.value("added_tokens_decoder", Json::object());
  std::map<int, Json> by_id;
  for (const auto& [id, token] : listed.items()) {
    const auto number = parse_number<int>(id);
    if (!number || !token.is_object()) continue;
    Json& whole = by_id[*number];
    whole = {{"single_word", false},
             {"lstrip", false},
             {"rstrip", false},
             {"normalized", false},
             {"special", false}};
    whole.update(token);
  }
  Json tokens = Json::array();
  for (const auto& [id, token] : by_id) tokens.push_back(token);
  return tokens;
}

Json special_tokens(const Json& config) {
  Json tokens = Json::object();
  for (const auto& [key, value] : config.items()) {
    if (!key.ends_with("_token")) continue;
    const Json& spelling = value.contains("content") ? value["content"] : value;
    if (spelling.is_string()) tokens[key] = spelling;
  }
  return tokens;
}

ChatFiles read_chat_files(const std::filesystem::path& folder,
                          const std::filesystem::path& template_folder) {
  const Json config = read_tokenizer_config(template_folder);
  return {.folder = template_folder,
          .special_tokens = dump_json(special_tokens(read_tokenizer_config(folder))),
          .plain_template = read_chat_template(template_folder, config, false),
          .tool_template = read_chat_template(template_folder, config, true)};
}

}  // namespace rollmark
