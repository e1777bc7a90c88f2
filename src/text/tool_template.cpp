#include "text/tool_template.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "rollout/messages.h"
#include "text/calls/call_parser.h"

namespace rollmark {
namespace {

const std::string question_mark = std::string(ToolTemplate::mark) + "Question";
const std::string call_mark = std::string(ToolTemplate::mark) + "Call";

std::string result_mark(std::size_t index) {
  return fmt::format("{}Result{}x", ToolTemplate::mark, index);
}

std::string after_last(const std::string& mark, const std::string& text) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string::npos)
    fail(ErrorCode::input, "The chat template drops a turn of the assistant");
  return text.substr(at + mark.size());
}

bool works(const auto& attempt) {
  try {
    attempt();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

ToolTemplate::ToolTemplate(const ChatFormat& chat) : chat_(chat) {
  if (chat.tools().is_null()) return;
  try {
    sample_prompt();
    choose_style();
    to_results(sample_messages(), sample_exchanges(1));
    style_.takes_one_call = !works([&] { to_results(sample_messages(), sample_exchanges(2)); });
  } catch (const Error& error) {
    fail(ErrorCode::model,
         "--tool needs a chat template that shows tool results. {}. Give another with "
         "--chat-template.",
         trimmed(error.what(), "."));
  }
}

/// The first in which a parser reads the call, or else the first in which the call shows at all.
void ToolTemplate::choose_style() {
  std::optional<Style> shown;
  for (const bool has_text_arguments : {false, true}) {
    for (const bool has_null_content : {false, true}) {
      style_ = {.has_null_content = has_null_content, .has_text_arguments = has_text_arguments};
      if (!works([&] { to_results(sample_messages(), sample_exchanges(1)); })) continue;
      const std::vector<Exchange> one = sample_exchanges(1);
      parser_ = parser_of(render(sample_messages(), one, one[0].replies));
      if (!parser_.empty()) return;
      if (!shown) shown = style_;
    }
  }
  style_ = shown.value_or(Style{.is_in_content = true});
}

std::string ToolTemplate::parser_of(std::string_view rendered) const {
  const std::string turn = after_last(question_mark, std::string(rendered));
  const ToolCall wanted = sample_exchanges(1)[0].calls[0];
  const std::string arguments = dump_json({{"value", call_mark}});
  for (const std::string_view name : CallParser::names()) {
    const CallParser parser(name, chat_.tools(), /*reads_reasoning=*/true);
    for (const ToolCall& call : parser.parse(turn).calls) {
      if (call.name == wanted.name && call.arguments == arguments) return std::string(name);
    }
  }
  return "";
}

std::vector<Message> ToolTemplate::sample_messages() {
  return {{.role = "user", .content = question_mark}};
}

std::vector<Exchange> ToolTemplate::sample_exchanges(int calls) const {
  Exchange exchange;
  for (int number = 1; number <= calls; ++number) {
    exchange.calls.push_back(
        {.name = chat_.tools()[0]["function"]["name"], .id = fmt::format("call{:05}", number)});
    const ToolCall& call = exchange.calls.back();
    exchange.replies.push_back(message_from_json(result_to_json(call.id, call.name, "1")));
  }
  return {exchange};
}

std::string ToolTemplate::sample_prompt() const {
  return chat_.render(sample_messages(), ChatFormat::Ending::open);
}

Json ToolTemplate::stand_in(std::span<const ToolCall> calls) const {
  if (calls.empty()) return {{"role", "assistant"}, {"content", call_mark}};
  Json arguments = {{"value", style_.is_in_content ? "1" : call_mark}};
  if (style_.has_text_arguments) arguments = dump_json(arguments);
  Json message = {{"role", "assistant"}, {"content", style_.is_in_content ? call_mark : ""}};
  if (style_.has_null_content) message["content"] = nullptr;
  for (const ToolCall& call : style_.takes_one_call ? calls.first(1) : calls) {
    message["tool_calls"].push_back(call_to_json(call.id, call.name, arguments));
  }
  return message;
}

Json ToolTemplate::styled(std::span<const Message> messages) const {
  Json list = messages_to_json(messages);
  for (Json& message : list) {
    if (!message.value("tool_calls", Json()).is_array()) continue;
    if (style_.has_null_content && message["content"] == Json("")) message["content"] = nullptr;
    for (Json& call : message["tool_calls"]) {
      const Json::json_pointer arguments("/function/arguments");
      if (style_.has_text_arguments && call.contains(arguments) && !call[arguments].is_string())
        call[arguments] = dump_json(call[arguments]);
    }
  }
  return list;
}

std::string ToolTemplate::render(std::span<const Message> prompt,
                                 std::span<const Exchange> exchanges,
                                 std::span<const Message> last_replies) const {
  Json messages = styled(prompt);
  for (const Exchange& exchange : exchanges) {
    messages.push_back(stand_in(exchange.calls));
    const bool is_last = &exchange == &exchanges.back();
    for (Json& reply : styled(is_last ? last_replies : exchange.replies)) {
      if (!is_last) reply["content"] = "1";
      messages.push_back(std::move(reply));
    }
  }
  using enum ChatFormat::Ending;
  return chat_.render_json(std::move(messages), last_replies.empty() ? closed : open);
}

std::string ToolTemplate::to_end(std::span<const Message> prompt,
                                 std::span<const Exchange> exchanges) const {
  return after_last(call_mark, render(prompt, exchanges, {}));
}

std::string ToolTemplate::to_results(std::span<const Message> prompt,
                                     std::span<const Exchange> exchanges) const {
  std::vector<Message> marked = exchanges.back().replies;
  for (std::size_t i = 0; i < marked.size(); ++i) marked[i].content = result_mark(i);
  const std::string tail = after_last(call_mark, render(prompt, exchanges, marked));
  std::size_t first = tail.size();
  for (const Message& reply : marked) {
    const std::size_t at = tail.find(reply.content);
    // Some templates show only the calls of an assistant's message.
    if (at == std::string::npos && reply.role != "assistant")
      fail(ErrorCode::input, "The chat template drops a {}",
           reply.role == "tool" ? "tool's result" : "later message of the " + reply.role);
    first = std::min(first, at);
  }
  return tail.substr(0, first);
}

std::string ToolTemplate::to_next_turn(std::span<const Message> prompt,
                                       std::span<const Exchange> exchanges) const {
  return after_last(call_mark, render(prompt, exchanges, exchanges.back().replies));
}

}  // namespace rollmark
