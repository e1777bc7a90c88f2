// A request in OpenAI's protocol. docs/agents.md lists its fields.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "base/json.h"
#include "rollmark/problem.h"
#include "rollmark/sampling.h"

namespace rollmark::agent {

enum class Api { chat, completions };

/// One of the three is given.
struct Prompt {
  std::vector<Message> messages{};
  std::string text{};
  std::vector<Token> ids{};
};

struct Request {
  Api api;
  /// Only a completion may have several.
  std::vector<Prompt> prompts{};
  Json tools{};
  Json template_variables{};
  SamplingOptions sampling{};
  int n = 1;
  std::optional<std::uint64_t> seed{};
  bool takes_many_calls = true;

  std::string model{};
  bool streams = false;
  bool streams_usage = false;
  bool wants_logprobs = false;
  int top_logprobs = 0;
  bool wants_ids = false;
};

/// `usual` is the sampling that the request changes. Throws a Refusal that names the field.
Request read_request(Api api, const Json& body, const SamplingOptions& usual);

}  // namespace rollmark::agent
