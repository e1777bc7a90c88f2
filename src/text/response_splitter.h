#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rollmark/sampling.h"
#include "rollmark/tokenizer.h"

namespace rollmark {

/// Finds what a rollout finally said, from what only its run knows: the special tokens around the
/// reasoning, a tag that the chat template opened, and the stop texts. Thread-safe.
class ResponseSplitter {
 public:
  /// With no tokenizer, only the text is read.
  ResponseSplitter(std::optional<Tokenizer> tokenizer, const SamplingOptions& sampling);

  /// `response` is the text of the sequence's last turn.
  std::string final_response(const Sequence& sequence, const std::string& response) const;
  /// Whether what stands before the last turn opens its reasoning.
  bool starts_in_reasoning(const Sequence& sequence) const;

 private:
  /// The response with the special tokens among `tags_` spelled out.
  std::string with_tags(std::span<const Token> turn, const std::string& response) const;
  /// A stop text in the first `given` bytes ended nothing.
  std::string without_stop(std::string text, std::span<const Token> turn, std::size_t given) const;

  std::optional<Tokenizer> tokenizer_;
  std::vector<std::string> stop_texts_;
  std::vector<Token> stop_ids_;
  /// The reasoning tags that decoding leaves out.
  std::map<Token, std::string_view> tags_;
};

}  // namespace rollmark
