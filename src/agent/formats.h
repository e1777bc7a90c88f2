#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "text/tool_format.h"

namespace rollmark::agent {

/// The chat template, with one request's tools and variables.
struct Format {
  Format(const Tokenizer& tokenizer, const ChatOptions& options, const ToolOptions& calls,
         const std::vector<Token>& of_model);

  /// Equal for formats that render alike.
  std::string key;
  /// Each JSON, or empty.
  std::string tools;
  std::string variables;
  ChatFormat chat;
  ToolFormat turns;
  std::vector<Token> end_tokens;
};

/// Keeps the formats that requests have asked for, since trying a template is slow. Thread-safe.
class Formats {
 public:
  using Note = std::function<void(const std::string&)>;

  Formats(Tokenizer tokenizer, ChatOptions usual, ToolOptions calls, std::vector<Token> end_tokens,
          Note note);

  /// `tools` is a list, and `variables` an object. Each may be null.
  std::shared_ptr<const Format> with(const Json& tools, const Json& variables) const;

 private:
  Tokenizer tokenizer_;
  ChatOptions usual_;
  ToolOptions calls_;
  std::vector<Token> end_tokens_;
  Note note_;
  mutable std::once_flag has_noted_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const Format>> known_;
};

}  // namespace rollmark::agent
