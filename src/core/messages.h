#pragma once

#include <span>
#include <vector>

#include "core/json.h"
#include "rollmark/problem.h"

namespace rollmark {

/// Reads a list of objects that each have a `role`, or throws an Error.
std::vector<Message> messages_from_json(const Json& list);

Json messages_to_json(std::span<const Message> messages);

/// Its content, or the texts of its content's parts.
std::string message_text(const Message& message);

/// Each turn after a blank line and its speaker: "Human: " or "Assistant: ". No system message.
std::string dialogue_text(std::span<const Message> messages);

/// For a model that takes no conversation: the user's one message, or else the dialogue.
std::string prompt_text(std::span<const Message> messages);

}  // namespace rollmark
