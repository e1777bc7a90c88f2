#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rollmark/sequence.h"

namespace rollmark {

struct Message {
  std::string role;
  std::string content;
  /// A JSON object with any further fields, such as `tool_calls`, or a `content` that is not
  /// plain text. Empty if there are none.
  std::string other_fields{};
};

struct Problem {
  /// Unique within a run. With the seed and the sample's number, it decides what is sampled.
  std::string id;
  std::vector<Message> messages;
  /// The right answer, for rewards that need one.
  std::optional<std::string> reference{};
  /// If not empty, the model gets these ids, and `messages` only spell them.
  std::vector<Token> prompt_ids{};
};

}  // namespace rollmark
