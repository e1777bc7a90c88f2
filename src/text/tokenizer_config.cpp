#include "text/tokenizer_config.h"

#include <map>
#include <nlohmann/json.hpp>

#include "core/file.h"
#include "core/strings.h"

namespace rollmark {
namespace {

Json read_if_present(const std::filesystem::path& path) {
  return std::filesystem::exists(path) ? read_json_object(path) : Json::object();
}

}  // namespace

Json read_tokenizer_config(const std::filesystem::path& folder) {
  Json config = read_if_present(folder / "tokenizer_config.json");
  if (!config.contains("added_tokens_decoder")) {
    config.update(read_if_present(folder / "special_tokens_map.json"));
  }
  return config;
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

std::optional<std::string> read_chat_template(const std::filesystem::path& folder) {
  const auto own_file = folder / "chat_template.jinja";
  if (std::filesystem::exists(own_file)) return read_file(own_file);
  const Json templates = read_tokenizer_config(folder).value("chat_template", Json());
  if (templates.is_string()) return templates.get<std::string>();
  for (const Json& named : templates) {
    if (named.is_object() && named.value("name", "") == "default") {
      return named.value("template", "");
    }
  }
  return std::nullopt;
}

}  // namespace rollmark
