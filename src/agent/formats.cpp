#include "agent/formats.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"

namespace rollmark::agent {
namespace {

constexpr std::size_t most_formats = 64;

std::string key_of(const ChatOptions& options) { return options.tools + '\n' + options.variables; }

ChatFormat fit_for_tools(const Tokenizer& tokenizer, const ChatOptions& options) {
  ChatFormat chat(tokenizer, options);
  if (chat.has_template() || chat.tools().is_null()) return chat;
  fail(ErrorCode::usage,
       "Tools need a chat template, and the model has none. Give one with --chat-template.");
}

}  // namespace

Format::Format(const Tokenizer& tokenizer, const ChatOptions& options, const ToolOptions& calls,
               const std::vector<Token>& of_model)
    : key(key_of(options)),
      tools(options.tools),
      variables(options.variables),
      chat(fit_for_tools(tokenizer, options)),
      turns(chat, calls, of_model),
      end_tokens(chat.end_tokens(of_model)) {}

Formats::Formats(Tokenizer tokenizer, ChatOptions usual, ToolOptions calls,
                 std::vector<Token> end_tokens, Note note)
    : tokenizer_(std::move(tokenizer)),
      usual_(std::move(usual)),
      calls_(std::move(calls)),
      end_tokens_(std::move(end_tokens)),
      note_(std::move(note)) {}

std::shared_ptr<const Format> Formats::with(const Json& tools, const Json& variables) const {
  ChatOptions options = usual_;
  options.tools = tools.empty() ? "" : dump_json(tools);
  if (!variables.empty()) {
    Json merged = usual_.variables.empty() ? Json::object() : parse_json(usual_.variables);
    merged.update(variables);
    options.variables = dump_json(merged);
  }
  const std::string key = key_of(options);
  std::unique_lock lock(mutex_);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  lock.unlock();
  std::shared_ptr<const Format> made;
  try {
    made = std::make_shared<const Format>(tokenizer_, options, calls_, end_tokens_);
  } catch (const Error& error) {
    // The request's tools are at fault, so a client must not try again.
    fail(ErrorCode::usage, "{}", error.what());
  }
  if (!tools.empty())
    std::call_once(has_noted_, [&] { std::ranges::for_each(made->turns.notes(), note_); });
  lock.lock();
  if (known_.size() >= most_formats) known_.clear();
  return known_[key] = made;
}

}  // namespace rollmark::agent
