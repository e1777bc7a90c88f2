// The JSON of OpenAI's responses.
#pragma once

#include "agent/recording.h"

namespace rollmark::agent {

/// For each position, the likeliest ids with their log-probabilities.
using Alternatives = std::vector<std::vector<std::pair<Token, float>>>;

class ResponseWriter {
 public:
  /// It refers to its arguments.
  ResponseWriter(const Request& request, const Tokenizer& tokenizer, const std::string& model);

  /// A whole response, or one chunk of a stream.
  Json with(Json choices) const;

  /// Of a stream: some more text of one choice.
  Json delta(std::size_t index, const Reply& more, bool is_first) const;

  /// `unsent` is the part of the turn's reply that no delta has had.
  Json choice(std::size_t index, const Reply& unsent, const Generation& generation,
              const Alternatives& alternatives, bool is_first) const;

 private:
  Json chat_logprobs(const Segment& sampled, const Alternatives& alternatives) const;
  Json completion_logprobs(const Segment& sampled, const Alternatives& alternatives) const;
  Json token_entry(Token id, float logprob) const;

  const Request& request_;
  const Tokenizer& tokenizer_;
  Json head_;
};

Json usage_to_json(std::int64_t prompt_tokens, std::int64_t completion_tokens);

}  // namespace rollmark::agent
