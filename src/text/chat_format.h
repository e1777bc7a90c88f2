#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "rollmark/problem.h"
#include "rollmark/tokenizer.h"
#include "text/chat_template.h"

namespace rollmark {

struct ChatOptions {
  /// Replaces the tokenizer's template unless it is empty. `none` is no template.
  std::filesystem::path template_file{};
  /// The clock for templates that print the date.
  std::string now{};
  /// A JSON object of further variables. Empty: none.
  std::string variables{};
  /// A JSON list of the tools' schemas. Empty: none.
  std::string tools{};
};

/// Turns a conversation into the ids that a model expects. Thread-safe.
class ChatFormat {
 public:
  ChatFormat(Tokenizer tokenizer, const ChatOptions& options);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  bool has_template() const { return template_.has_value(); }
  /// A list of schemas, or null.
  const Json& tools() const;

  /// The conversation, and the start of the assistant's turn. A model with no template takes
  /// one user message, as plain text. Throws if the template refuses the conversation.
  std::vector<Token> encode_prompt(std::span<const Message> messages) const;

  enum class Ending {
    closed,  ///< After the last message.
    open,    ///< With the start of the assistant's turn.
    direct,  ///< The same, with the template's `enable_thinking` off.
  };
  /// Needs a template. Throws if that refuses the conversation.
  std::string render(std::span<const Message> messages, Ending ending) const;
  std::string render_json(Json messages, Ending ending) const;

  /// The spelling of `bos_token` or the like. Empty if the tokenizer has none.
  std::string special_token(const char* key) const;
  /// The first line of what closes the assistant's turn, such as `<|im_end|>`. May be empty.
  std::string turn_close() const;
  /// The model's end tokens, then the tokenizer's and the template's. The config of a checkpoint
  /// that was tuned from a base model often lacks the last two.
  std::vector<Token> end_tokens(std::vector<Token> of_model) const;
  /// Of a model's end tokens, the one that it most likely ends an answer with.
  std::optional<Token> usual_end(const std::vector<Token>& ends) const;

 private:
  Tokenizer tokenizer_;
  std::optional<ChatTemplate> template_;
  std::shared_ptr<const Json> variables_;
  std::string now_;
};

}  // namespace rollmark
