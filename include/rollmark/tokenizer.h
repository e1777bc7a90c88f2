#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rollmark/sequence.h"

namespace rollmark {

/// A model's own tokenizer. Thread-safe, and cheap to copy.
class Tokenizer {
 public:
  /// Reads `tokenizer.json`, and `tokenizer_config.json` if it is there.
  explicit Tokenizer(const std::filesystem::path& folder);
  /// The same, with the chat template of another folder.
  Tokenizer(const std::filesystem::path& folder, const std::filesystem::path& template_folder);

  /// The spelling of a special token becomes that token, as a rendered conversation needs.
  /// `add_special` also adds what the model expects around a plain text, such as its BOS token.
  std::vector<Token> encode(std::string_view text, bool add_special = false) const;

  /// Valid UTF-8: bytes that form no character become U+FFFD.
  std::string decode(std::span<const Token> ids, bool skip_special = true) const;

  /// The bytes that a token stands for, which may be only part of a character.
  std::string bytes(Token id) const;

 private:
  friend class ChatFormat;
  friend class Quoting;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

/// The folder of a model's tokenizer files: `model` itself, or their place in the Hugging Face
/// cache, where they are downloaded if need be.
std::filesystem::path find_tokenizer(const std::string& model);

}  // namespace rollmark
