#include "agent/reply.h"

#include "agent/messages.h"
#include "base/strings.h"
#include "rollout/messages.h"
#include "rollout/reasoning.h"

namespace rollmark::agent {
namespace {

constexpr std::size_t tag_tokens = 32;
constexpr std::string_view spaces = " \t\r\n";

std::string without_first_spaces(std::string_view text) {
  return std::string(text.substr(std::min(text.find_first_not_of(spaces), text.size())));
}

/// The tags of the reasoning that a turn starts in, whether the prompt or the turn opened it.
const ReasoningTags* reasoning_at_start(std::string_view before, std::string_view text) {
  for (const ReasoningTags& tags : reasoning_tags_around_calls) {
    const bool is_opened = trimmed(before).ends_with(tags.open) && opens_reasoning(before);
    if (is_opened || trimmed(text).starts_with(tags.open)) return &tags;
  }
  return nullptr;
}

void take_stop(const std::vector<std::string>& stops, Reply& reply) {
  std::size_t start = reply.content.size();
  for (const std::string& stop : stops) start = std::min(start, reply.content.find(stop));
  reply.stop = reply.content.substr(start);
  reply.content.resize(start);
}

void take_reasoning(const ReasoningTags& tags, Reply& reply) {
  const std::string whole = without_first_spaces(reply.content);
  std::string_view text = whole;
  consume(text, tags.open);
  const std::size_t end = text.find(tags.close);
  reply.reasoning = trimmed(text.substr(0, end));
  reply.content =
      end == text.npos ? "" : without_first_spaces(text.substr(end + tags.close.size()));
}

void drop_start_of(std::string_view mark, std::string& text) {
  for (std::size_t size = std::min(mark.size(), text.size()); size > 0; --size) {
    if (!text.ends_with(mark.substr(0, size))) continue;
    text.resize(text.size() - size);
    return;
  }
}

void drop_unsettled_end(const Request& request, std::string& text) {
  constexpr std::string_view unfinished_character = "\uFFFD";
  while (text.ends_with(unfinished_character))
    text.resize(text.size() - unfinished_character.size());
  for (const std::string& stop : request.sampling.stop) drop_start_of(stop, text);
  for (const ReasoningTags& tags : reasoning_tags_around_calls) {
    drop_start_of(tags.open, text);
    drop_start_of(tags.close, text);
  }
  text.erase(text.find_last_not_of(spaces) + 1);
}

/// The text that a completion adds to its prompt. Decoded alone, it could lose a leading space.
std::string text_after(const Format& format, std::span<const Token> before,
                       std::span<const Token> ids) {
  if (!ids.empty() && std::ranges::count(format.end_tokens, ids.back()) > 0)
    ids = ids.first(ids.size() - 1);
  const Tokenizer& tokenizer = format.chat.tokenizer();
  std::vector<Token> both(before.begin(), before.end());
  both.insert(both.end(), ids.begin(), ids.end());
  const std::string start = tokenizer.decode(before);
  const std::string whole = tokenizer.decode(both);
  return whole.starts_with(start) ? whole.substr(start.size()) : tokenizer.decode(ids);
}

}  // namespace

std::string spelling_of(const Format& format, std::span<const Token> ids) {
  std::string text;
  for (const Token id : ids) text += format.chat.tokenizer().bytes(id);
  return text;
}

Reply read_reply(const Format& format, const Request& request, std::span<const Token> prompt,
                 std::span<const Token> ids, bool is_cut) {
  prompt = prompt.last(std::min(prompt.size(), tag_tokens));
  if (request.api == Api::completions) {
    Reply reply{.content = text_after(format, prompt, ids)};
    take_stop(request.sampling.stop, reply);
    return reply;
  }
  ParsedTurn turn = format.turns.parse(prompt, ids, is_cut);
  Reply reply{.content = std::move(turn.content), .reasoning = std::move(turn.reasoning)};
  std::ranges::copy_if(turn.calls, std::back_inserter(reply.calls),
                       [](const ToolCall& call) { return call.fault.empty(); });
  if (!request.takes_many_calls && reply.calls.size() > 1) reply.calls.resize(1);
  // The tags may be special tokens, which plain text lacks.
  const std::string start = spelling_of(format, ids.first(std::min(ids.size(), tag_tokens)));
  const ReasoningTags* tags =
      turn.has_channels ? nullptr : reasoning_at_start(spelling_of(format, prompt), start);
  if (tags != nullptr && turn.calls.empty()) reply.content = format.turns.text_of_turn(ids);
  take_stop(request.sampling.stop, reply);
  if (tags != nullptr) take_reasoning(*tags, reply);
  return reply;
}

Reply settled_part(Reply reply, const Request& request) {
  drop_unsettled_end(request, reply.content);
  drop_unsettled_end(request, reply.reasoning);
  return reply;
}

bool is_echo(const Message& message, const Reply& reply) {
  Json own;
  for (const ToolCall& call : reply.calls)
    own["tool_calls"].push_back(call_to_json(call.id, call.name, parse_json(call.arguments)));
  if (message.role != "assistant" ||
      !has_same_calls(message, {"assistant", "", own.is_null() ? "" : dump_json(own)}))
    return false;

  Reply given{.content = message.content, .reasoning = reasoning_of(message)};
  const ReasoningTags* tags = reasoning_at_start("", given.content);
  if (tags != nullptr && trimmed(given.content) != trimmed(reply.content))
    take_reasoning(*tags, given);
  if (!trimmed(given.reasoning).empty() && trimmed(given.reasoning) != trimmed(reply.reasoning))
    return false;
  std::string_view text = trimmed(given.content);
  return consume(text, trimmed(reply.content)) && trimmed(reply.stop).starts_with(trimmed(text));
}

}  // namespace rollmark::agent
