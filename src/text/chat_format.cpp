#include "text/chat_format.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/file.h"
#include "core/messages.h"
#include "text/tokenizer_config.h"

namespace rollmark {
namespace {

std::optional<ChatTemplate> load_template(const std::filesystem::path& folder,
                                          const std::filesystem::path& file) {
  const auto source = file.empty() ? read_chat_template(folder) : read_file(file);
  if (!source) return std::nullopt;
  try {
    return ChatTemplate(*source);
  } catch (const Error& error) {
    fail(ErrorCode::model, "{}: {}. Give a working template with --chat-template.",
         (file.empty() ? folder : file).string(), error.what());
  }
}

}  // namespace

ChatFormat::ChatFormat(Tokenizer tokenizer, const std::filesystem::path& folder,
                       const std::filesystem::path& template_file, std::string now)
    : tokenizer_(std::move(tokenizer)),
      template_(load_template(folder, template_file)),
      special_tokens_(std::make_shared<const Json>(special_tokens(read_tokenizer_config(folder)))),
      now_(std::move(now)) {}

std::vector<Token> ChatFormat::encode_prompt(std::span<const Message> messages) const {
  if (!template_) {
    if (messages.size() != 1 || messages[0].role != "user" || !messages[0].other_fields.empty()) {
      fail(ErrorCode::input,
           "The model has no chat template, so a prompt must be one plain text, with no system "
           "message. Give a template with --chat-template.");
    }
    return tokenizer_.encode(messages[0].content, /*add_special=*/true);
  }
  return tokenizer_.encode(render(messages, Ending::open));
}

std::string ChatFormat::special_token(const char* key) const {
  return special_tokens_->value(key, "");
}

std::string ChatFormat::render(std::span<const Message> messages, Ending ending) const {
  Json variables = *special_tokens_;
  variables["messages"] = messages_to_json(messages);
  variables["tools"] = nullptr;
  variables["documents"] = nullptr;
  variables["add_generation_prompt"] = ending != Ending::closed;
  if (ending == Ending::direct) variables["enable_thinking"] = false;
  return at_place("The chat template refuses this prompt",
                  [&] { return template_.value().render(variables, now_); });
}

}  // namespace rollmark
