#include "text/chat_format.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/file.h"
#include "base/strings.h"
#include "rollout/messages.h"
#include "text/tokenizer_impl.h"

namespace rollmark {
namespace {

std::optional<ChatTemplate> load_template(const ChatFiles& files, const ChatOptions& options) {
  const std::filesystem::path& file = options.template_file;
  if (file == "none" && !std::filesystem::exists(file)) return std::nullopt;
  const auto& own = options.tools.empty() ? files.plain_template : files.tool_template;
  const auto source = file.empty() ? own : read_file(file);
  if (!source) return std::nullopt;
  try {
    return ChatTemplate(*source);
  } catch (const Error& error) {
    fail(ErrorCode::model, "{}: {}. Give a working template with --chat-template.",
         (file.empty() ? files.folder : file).string(), error.what());
  }
}

Json variables_of(const ChatFiles& files, const ChatOptions& options) {
  Json variables = parse_json(files.special_tokens);
  variables["tools"] = options.tools.empty() ? Json() : parse_json(options.tools);
  variables["documents"] = nullptr;
  if (!options.variables.empty()) variables.update(parse_json(options.variables));
  return variables;
}

}  // namespace

ChatFormat::ChatFormat(Tokenizer tokenizer, const ChatOptions& options)
    : tokenizer_(std::move(tokenizer)),
      template_(load_template(tokenizer_.impl_->chat_files, options)),
      variables_(std::make_shared<const Json>(variables_of(tokenizer_.impl_->chat_files, options))),
      now_(options.now) {}

const Json& ChatFormat::tools() const { return (*variables_)["tools"]; }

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
  const Json spelling = variables_->value(key, Json());
  return spelling.is_string() ? spelling.get<std::string>() : "";
}

std::string ChatFormat::turn_close() const {
  const std::string mark = "RmStandIn";
  if (!template_) return "";
  try {
    const std::vector<Message> messages{{"user", "Hello"}, {"assistant", mark}};
    const std::string text = render(messages, Ending::closed);
    const std::size_t at = text.rfind(mark);
    if (at == std::string::npos) return "";
    return std::string(split(trimmed(std::string_view(text).substr(at + mark.size())), '\n')[0]);
  } catch (const Error& error) {
    if (ends_the_job(error)) throw;
    return "";
  }
}

std::vector<Token> ChatFormat::end_tokens(std::vector<Token> of_model) const {
  const auto add = [&of_model](Token id) {
    if (std::ranges::count(of_model, id) == 0) of_model.push_back(id);
  };
  const std::vector<Token> named = tokenizer_.encode(special_token("eos_token"));
  if (named.size() == 1) add(named[0]);
  const std::vector<Token> close = tokenizer_.encode(turn_close());
  const auto special = std::ranges::find_if(close, [this](Token id) {
    return tokenizer_.decode({&id, 1}).empty() && !trimmed(tokenizer_.bytes(id)).empty();
  });
  if (special != close.end()) add(*special);
  return of_model;
}

std::optional<Token> ChatFormat::usual_end(const std::vector<Token>& ends) const {
  if (ends.empty()) return std::nullopt;
  const std::vector<Token> named = tokenizer_.encode(special_token("eos_token"));
  return named.size() == 1 && std::ranges::count(ends, named[0]) > 0 ? named[0] : ends[0];
}

std::string ChatFormat::render(std::span<const Message> messages, Ending ending) const {
  return render_json(messages_to_json(messages), ending);
}

std::string ChatFormat::render_json(Json messages, Ending ending) const {
  Json variables = *variables_;
  variables["messages"] = std::move(messages);
  variables["add_generation_prompt"] = ending != Ending::closed;
  if (ending == Ending::direct) variables["enable_thinking"] = false;
  try {
    return template_.value().render(variables, now_);
  } catch (const Error& error) {
    if (ends_the_job(error)) throw;
    fail(error.code(), "The chat template refuses this prompt: {}", error.what());
  }
}

}  // namespace rollmark
