// Chat by text alone, as OpenAI-style servers offer it. It has no token ids.
#pragma once

#include <future>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "rollmark/trajectory.h"

namespace rollmark {

struct ChatServer {
  std::string url;
  std::string model;
  /// The environment variable that holds the key. Empty: OPENAI_API_KEY, at OpenAI's address.
  std::string key_variable{};
  int concurrency = 8;
  double timeout_seconds = 120;
  int retries = 4;
  /// As `ServerOptions::fields`.
  std::string fields{};
};

struct ChatRequest {
  std::vector<Message> messages;
  double temperature = 0;
  int max_tokens = 1;
  /// If there are any, the reply must be the JSON object {"verdict": one of them}.
  std::vector<std::string> verdicts{};
  bool wants_alternatives = false;
  std::stop_token stop{};
  std::optional<double> top_p{};
  std::optional<int> seed{};
  std::vector<std::string> stop_texts{};
  /// See `GenerateRequest::group`.
  std::uint64_t group = 0;
  /// The schemas of the tools that the model may call, as a JSON list. Empty: none.
  std::string tools{};
};

struct ChatReply {
  /// Without what the server gave apart from it, such as reasoning.
  std::string text;
  /// Those parts, as `Message::other_fields`.
  std::string other_fields{};
  /// It ended at `max_tokens`.
  bool is_cut = false;
  /// The likeliest first tokens, with their log-probabilities.
  std::vector<std::pair<std::string, double>> alternatives{};
  Usage usage{};
};

/// Thread-safe.
class TextChat {
 public:
  virtual ~TextChat() = default;

  /// Returns at once. The future throws if the server gives no valid reply.
  virtual std::future<ChatReply> ask(const ChatRequest& request) = 0;
};

}  // namespace rollmark
