#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "rollmark/engine.h"

namespace rollmark {

/// The bytes that a token stands for.
using TokenBytes = std::function<std::string(Token)>;

/// Decides where one response ends, the same for every engine. It refers to its arguments.
class FinishRule {
 public:
  FinishRule(const SamplingOptions& options, const EngineInfo& info, const TokenBytes& token_bytes,
             std::size_t prompt_size);

  /// Takes the next token. Set if the response ends with it.
  std::optional<FinishReason> after(Token token);
  /// Whether a limit ends the response with its next token.
  bool is_at_limit() const { return room_ <= 1; }
  /// The most tokens that may still come.
  std::int64_t room() const { return room_; }

 private:
  /// Stop texts may start and end inside tokens.
  bool completes_stop_text(std::string_view bytes);

  const SamplingOptions& options_;
  const EngineInfo& info_;
  const TokenBytes& token_bytes_;
  std::int64_t room_;
  std::string tail_;
};

}  // namespace rollmark
