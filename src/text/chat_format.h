#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "rollmark/problem.h"
#include "rollmark/tokenizer.h"
#include "text/chat_template.h"

namespace rollmark {

/// Turns a conversation into the ids that a model expects. Thread-safe.
class ChatFormat {
 public:
  /// `template_file` replaces the folder's template unless it is empty.
  /// `now` is the clock for templates that print the date.
  ChatFormat(const std::filesystem::path& folder, const std::filesystem::path& template_file,
             std::string now);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  bool has_template() const { return template_.has_value(); }

  /// The conversation, and the start of the assistant's turn. A model with no template takes
  /// one user message, as plain text. Throws if the template refuses the conversation.
  std::vector<Token> encode_prompt(std::span<const Message> messages) const;

 private:
  Tokenizer tokenizer_;
  std::optional<ChatTemplate> template_;
  std::shared_ptr<const Json> special_tokens_;
  std::string now_;
};

}  // namespace rollmark
