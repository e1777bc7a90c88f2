#include "text/tool_format.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

/// Enough for a tag that is spelled letter by letter.
constexpr std::size_t tail_tokens = 64;

std::span<const Token> tail_of(std::span<const Token> ids) {
  return ids.last(std::min(ids.size(), tail_tokens));
}

std::string without_final_spaces(std::string text) {
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text;
}

/// Encodes little more of a long text than is needed.
std::vector<Token> first_ids(const Quoting& quoting, const std::string& context,
                             const std::string& text, std::size_t most) {
  const std::size_t enough = most + tail_tokens;
  for (std::size_t bytes = 8 * enough;; bytes *= 2) {
    std::vector<Token> ids = quoting.continuation(context, excerpt(text, bytes));
    if (bytes < text.size() && ids.size() < enough) continue;
    ids.resize(std::min(ids.size(), most));
    return ids;
  }
}

}  // namespace

ToolFormat::ToolFormat(const ChatFormat& chat, const ToolOptions& options,
                       std::vector<Token> end_tokens)
    : chat_(chat),
      template_(chat),
      quoting_(chat.tokenizer()),
      parser_(choose_parser(options.parser), chat.tools(), options.calls_in_reasoning),
      end_tokens_(chat.end_tokens(std::move(end_tokens))),
      plain_close_(chat.turn_close()) {
  quoting_.add_all_tags();
  quoting_.add_spelling(std::string(ToolTemplate::mark));
}

std::string ToolFormat::choose_parser(const std::string& given) const {
  if (!given.empty()) return given;
  // With no tools, only channels are taken apart.
  if (chat_.tools().is_null()) return chat_.turn_close() == "<|return|>" ? "gpt-oss" : "hermes";
  if (!template_.parser().empty()) return template_.parser();
  if (template_.shows_calls()) {
    fail(ErrorCode::model,
         "The chat template writes tool calls in a form that no parser reads. Give another with "
         "--chat-template, or ask for one of these forms in the prompt and name it with "
         "--tool-parser: {}.",
         fmt::join(CallParser::names(), ", "));
  }
  const std::string prompt = template_.sample_prompt();
  for (const std::string_view name : CallParser::names()) {
    if (CallParser(name, chat_.tools(), false).is_mentioned_in(prompt)) return std::string(name);
  }
  return "hermes";
}

std::vector<std::string> ToolFormat::notes() const {
  if (chat_.tools().is_null()) return {};
  std::vector<std::string> notes{fmt::format("Tool calls are read as {}.", parser_.name())};
  const std::string first_tool = chat_.tools()[0]["function"]["name"];
  if (template_.sample_prompt().find(first_tool) == std::string::npos) {
    notes.emplace_back(
        "The chat template does not show the tools to the model. Describe them, and the form of a "
        "call, in the prompts or with --system.");
  }
  return notes;
}

bool ToolFormat::ends_turn(Token id) const { return std::ranges::count(end_tokens_, id) > 0; }

std::span<const Token> ToolFormat::without_end(std::span<const Token> sampled) const {
  return !sampled.empty() && ends_turn(sampled.back()) ? sampled.first(sampled.size() - 1)
                                                       : sampled;
}

std::string ToolFormat::text_of_turn(std::span<const Token> sampled) const {
  return chat_.tokenizer().decode(without_end(sampled), /*skip_special=*/false);
}

ParsedTurn ToolFormat::parse(std::span<const Token> before, std::span<const Token> sampled,
                             bool is_cut) const {
  const Tokenizer& tokenizer = chat_.tokenizer();
  ParsedTurn turn;
  if (takes_turns_apart())
    turn = parser_.parse(text_of_turn(sampled),
                         tokenizer.decode(tail_of(before), /*skip_special=*/false));
  if (chat_.tools().is_null()) turn.calls.clear();
  if (!turn.calls.empty()) {
    turn.content = without_final_spaces(std::move(turn.content));
    turn.answer = without_final_spaces(std::move(turn.answer));
  } else if (!turn.has_channels) {
    turn.content = tokenizer.decode(without_end(sampled));
    turn.answer = turn.content;
  }
  if (is_cut) turn.calls.clear();
  if (is_cut && !turn.has_channels) turn.content = tokenizer.decode(sampled);
  return turn;
}

Message ToolFormat::message(const ParsedTurn& turn, std::span<const Token> sampled) const {
  Json fields = Json::object();
  if (!turn.reasoning.empty()) fields["thinking"] = turn.reasoning;
  for (const ToolCall& call : turn.calls) {
    if (!call.fault.empty()) continue;
    fields["tool_calls"].push_back(call_to_json(call.id, call.name, parse_json(call.arguments)));
  }
  const bool keeps_calls = !turn.calls.empty() && !template_.shows_calls();
  return {.role = "assistant",
          .content = keeps_calls ? text_of_turn(sampled) : turn.content,
          .other_fields = fields.empty() ? "" : dump_json(fields)};
}

std::pair<std::size_t, std::string> ToolFormat::first_end_in(std::string_view text) const {
  std::pair<std::size_t, std::string> first{text.npos, ""};
  for (const Token id : end_tokens_) {
    std::string spelling = chat_.tokenizer().bytes(id);
    const std::size_t at = spelling.empty() ? text.npos : text.find(spelling);
    if (at < first.first) first = {at, std::move(spelling)};
  }
  if (first.first != text.npos || plain_close_.empty()) return first;
  return {text.find(plain_close_), plain_close_};
}

/// For a `gap` with no end token. `close` is what follows a turn at the end of a conversation.
std::size_t ToolFormat::size_of_shared_close(const std::string& gap, const std::string& close,
                                             bool has_ended) const {
  const std::vector<Token> ids = chat_.tokenizer().encode(gap);
  const std::size_t shared = std::ranges::mismatch(gap, close).in1 - gap.begin();
  const std::size_t first_tag =
      !ids.empty() && quoting_.is_tag(ids[0]) ? chat_.tokenizer().bytes(ids[0]).size() : 0;
  if (shared >= first_tag) return without_final_spaces(gap.substr(0, shared)).size();
  // gpt-oss ends a turn with one tag, and shows it with another once the conversation goes on.
  return has_ended && first_end_in(close).first == 0 ? first_tag : 0;
}

/// Of the template's text after the call's mark, the part for which the sampled ids stand.
std::size_t ToolFormat::size_already_written(std::span<const Token> sampled,
                                             std::span<const Message> prompt,
                                             std::span<const Exchange> exchanges) const {
  const std::string gap = template_.to_results(prompt, exchanges);
  const std::string last = chat_.tokenizer().bytes(sampled.back());
  if (const auto at = gap.find(last); quoting_.is_tag(sampled.back()) && at != gap.npos)
    return at + last.size();

  const auto [at, end] = first_end_in(gap);
  const std::string turn = template_.to_end(prompt, exchanges);
  if (at == gap.npos) return size_of_shared_close(gap, turn, ends_turn(sampled.back()));
  // One end token may stand for another, but not for the next turn's header, nor for mere text.
  const bool is_replaced = ends_turn(sampled.back()) && turn.size() > at &&
                           quoting_.is_tag(chat_.tokenizer().encode(end).back());
  const bool is_spelled = chat_.tokenizer().decode(tail_of(sampled), false).ends_with(end);
  return is_replaced || is_spelled ? at + end.size() : at;
}

std::vector<Token> ToolFormat::results_after(std::span<const Token> sampled,
                                             std::span<const Message> prompt,
                                             std::span<const Exchange> exchanges,
                                             std::size_t most) const {
  std::vector<Exchange> quoted;
  for (const Exchange& exchange : exchanges) {
    Exchange& copy = quoted.emplace_back();
    for (const ToolCall& call : exchange.calls)
      copy.calls.push_back({.name = quoting_.quoted(call.name), .id = quoting_.quoted(call.id)});
    const bool is_last = &exchange == &exchanges.back();
    for (const Message& reply : exchange.replies) {
      copy.replies.push_back({reply.role, is_last ? quoting_.quoted(reply.content) : "",
                              quoting_.quoted(reply.other_fields)});
    }
  }

  std::string text = template_.to_next_turn(prompt, quoted);
  const std::string tag =
      quoting_.is_tag(sampled.back()) ? chat_.tokenizer().bytes(sampled.back()) : "";
  const auto is_shown = [&text](const Message& reply) {
    return text.find(trimmed(reply.content)) != text.npos;
  };
  // In the usual case, one rendering tells all.
  const bool is_usual =
      !tag.empty() && text.starts_with(tag) && std::ranges::all_of(quoted.back().replies, is_shown);
  text.erase(0, is_usual ? tag.size() : size_already_written(sampled, prompt, quoted));
  // After a tag, a tokenizer adds no leading space, and strips white space as it would in a whole.
  return first_ids(quoting_, tag.empty() ? "\n" : tag, text, most);
}

std::vector<Token> ToolFormat::encode_history(std::span<const Message> messages) const {
  std::vector<Message> history(messages.begin(), messages.end());
  const auto first_turn = std::ranges::find(history, "assistant", &Message::role);
  if (first_turn == history.end()) return chat_.encode_prompt(messages);
  for (Message& message : std::span(first_turn, history.end())) {
    if (message.role != "assistant") message.content = quoting_.quoted(message.content);
  }
  return quoting_.encode(chat_.render_json(template_.styled(history), ChatFormat::Ending::open))
      .ids;
}

}  // namespace rollmark
