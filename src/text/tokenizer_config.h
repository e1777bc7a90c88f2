// What transformers keeps beside tokenizer.json.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "base/json.h"

namespace rollmark {

/// Every file that shapes token ids or a rendered conversation. Only the first must exist.
inline constexpr std::array tokenizer_files{"tokenizer.json", "tokenizer_config.json",
                                            "special_tokens_map.json", "chat_template.jinja"};

/// Counts only in a run with tools.
inline constexpr const char* tool_template_file = "additional_chat_templates/tool_use.jinja";

/// tokenizer_config.json, with special_tokens_map.json where an older save relies on it.
Json read_tokenizer_config(const std::filesystem::path& folder);

/// The text of tokenizer.json, as transformers uses it. For Llama's SentencePiece vocabularies it
/// takes the rule for a leading space from `config`, whatever the file says.
std::string read_tokenizer_json(const std::filesystem::path& folder, const Json& config);

/// The added tokens that the config lists, by rising id. Some models list more of them there
/// than in tokenizer.json.
Json added_tokens(const Json& config);

/// An object that maps `bos_token`, `eos_token` and the like to their spellings.
Json special_tokens(const Json& config);

/// What a tokenizer's folder says about conversations. It is read with the tokenizer, since a
/// trainer may delete or overwrite the folder later.
struct ChatFiles {
  std::filesystem::path folder;
  /// `special_tokens`, as JSON text.
  std::string special_tokens;
  /// The sources of the default template, and of the one for a conversation with tools.
  std::optional<std::string> plain_template;
  std::optional<std::string> tool_template;
};

ChatFiles read_chat_files(const std::filesystem::path& folder,
                          const std::filesystem::path& template_folder);

}  // namespace rollmark
