#pragma once

#include <memory>

#include "core/text_chat.h"

namespace rollmark {

/// Speaks OpenAI's chat completions. Throws if the address or the key is not valid.
std::unique_ptr<TextChat> make_openai_chat(const ChatServer& server);

}  // namespace rollmark
