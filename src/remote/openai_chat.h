#pragma once

#include <memory>

#include "remote/server_pool.h"
#include "rollout/text_chat.h"

namespace rollmark {

/// Speaks OpenAI's chat completions. Throws if the address or the key is not valid.
std::unique_ptr<TextChat> make_openai_chat(const ChatServer& server);

/// The same over many servers, as a run's policy.
std::unique_ptr<TextChat> make_chat_pool(ServerPool::Options options, const std::string& model,
                                         const std::string& fields);

}  // namespace rollmark
