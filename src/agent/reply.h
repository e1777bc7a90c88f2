#pragma once

#include <span>

#include "agent/formats.h"
#include "agent/request.h"

namespace rollmark::agent {

/// What a client is told of sampled ids. It lacks the end token and the stop text.
struct Reply {
  std::string content{};
  std::string reasoning{};
  std::vector<ToolCall> calls{};
  /// The stop text, and what its last token has after it.
  std::string stop{};
};

/// The bytes of the ids, special tokens included.
std::string spelling_of(const Format& format, std::span<const Token> ids);

/// For a completion, all is content. In a turn that `is_cut`, no call counts.
Reply read_reply(const Format& format, const Request& request, std::span<const Token> prompt,
                 std::span<const Token> ids, bool is_cut);

/// Of an unfinished reply: without the end that later ids could still make a stop text or a tag.
Reply settled_part(Reply reply, const Request& request);

/// Whether a client's message is this reply, with or without its reasoning and its stop text.
bool is_echo(const Message& message, const Reply& reply);

}  // namespace rollmark::agent
