// Which fields a chat API is sent. docs/servers.md gives the rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "rollmark/config.h"
#include "rollout/text_chat.h"

namespace rollmark {

/// Writes the bodies of requests to one model.
class ChatWriter {
 public:
  /// `fields` is as `ServerOptions::fields`. Throws if it would break the requests.
  ChatWriter(const std::vector<std::string>& urls, std::string model, const std::string& fields);

  Json body(const ChatRequest& request) const;

 private:
  std::string model_;
  std::string fields_;
  const char* limit_field_;
};

/// Throws if the run's own fields would break its requests, or contradict its options.
void check_chat_fields(const RunConfig& config);

/// Whether the option with this key is a sampling field that the run's chat API is not sent.
bool is_unsent(const RunConfig& config, std::string_view key);

/// The fields of a chat API that `is_unsent` knows. Each has an option of its name.
bool is_optional_chat_field(std::string_view key);

}  // namespace rollmark
