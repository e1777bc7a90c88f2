#include "policy/chat_policy.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/seeds.h"
#include "base/strings.h"
#include "rollout/conversation_state.h"
#include "rollout/messages.h"
#include "rollout/reward.h"
#include "text/calls/syntax.h"

namespace rollmark {
namespace {

/// APIs send a text, which is blank for a function with no arguments, or else the object itself.
Json arguments_in(const Json& given) {
  if (!given.is_string()) return given.is_null() ? Json::object() : given;
  const std::string_view text = trimmed(given.get_ref<const std::string&>());
  return text.empty() ? Json::object() : parse_json(text);
}

/// Reads an item of `tool_calls`, and leaves it as a row stores it. It keeps its other fields,
/// which some APIs want back.
ToolCall read_api_call(Json& item, std::size_t place, std::size_t number) {
  const Json* id = find_member(item, "id");
  if (id == nullptr || !id->is_string() || *id == Json("")) item["id"] = numbered_call_id(number);
  Json& function = item.at("function");
  ToolCall call{.name = function.at("name"), .id = item["id"]};
  try {
    if (place >= most_calls) fail(ErrorCode::input, "a turn may have {} calls", most_calls);
    const Json arguments = arguments_in(function["arguments"]);
    const Json no_tools = Json::array();
    calls::Reader reader{.rest = "", .tools = no_tools};
    reader.add(call.name, arguments);
    call.arguments = reader.calls[0].arguments;
    function["arguments"] = arguments;
  } catch (const Error& error) {
    call.fault = error.what();
  }
  return call;
}

std::vector<ToolCall> read_api_calls(Message& message, std::size_t earlier_calls) {
  Json fields = message.other_fields.empty() ? Json::object() : parse_json(message.other_fields);
  if (!fields.contains("tool_calls")) return {};
  std::vector<ToolCall> calls;
  try {
    for (Json& item : fields["tool_calls"])
      calls.push_back(read_api_call(item, calls.size(), earlier_calls + calls.size() + 1));
  } catch (const Json::exception& error) {
    fail(ErrorCode::system, "--server: its tool_calls are not in OpenAI's form ({}).",
         error.what());
  }
  message.other_fields = dump_json(fields);
  return calls;
}

/// A row stores a call's arguments as an object, and an API takes their text. vLLM refuses a
/// history whose arguments are no object, so those of a broken call go as an empty one.
void spell_arguments(Message& message) {
  if (message.other_fields.empty()) return;
  Json fields = parse_json(message.other_fields);
  if (!fields.contains("tool_calls")) return;
  for (Json& call : fields["tool_calls"]) {
    Json& given = call["function"]["arguments"];
    given = given.is_object() ? dump_json(given) : "{}";
  }
  message.other_fields = dump_json(fields);
}

/// The prompt goes as it was given.
std::vector<Message> messages_to_send(const Trajectory& trajectory) {
  std::vector<Message> messages = trajectory.messages;
  if (!trajectory.tool_use) return messages;
  for (Message& own : std::span(messages).subspan(prompt_messages(trajectory).size()))
    spell_arguments(own);
  return messages;
}

Turn add_reply(ChatReply reply, Trajectory& trajectory) {
  Message message{"assistant", reply.text, std::move(reply.other_fields)};
  Turn turn{reply.is_cut ? FinishReason::length : FinishReason::stop};
  if (trajectory.tool_use && !reply.is_cut)
    turn.calls = read_api_calls(message, trajectory.tool_use->calls.size());
  trajectory.messages.push_back(std::move(message));
  trajectory.response = std::move(reply.text);
  Usage& usage = trajectory.text_only.value();
  usage.prompt_tokens += reply.usage.prompt_tokens;
  usage.completion_tokens += reply.usage.completion_tokens;
  trajectory.computed_tokens = usage.prompt_tokens + usage.completion_tokens;
  return turn;
}

}  // namespace

Trajectory ChatPolicy::start(const Problem& problem) const {
  Trajectory root;
  root.messages = problem.messages;
  root.text_only.emplace();
  return root;
}

std::vector<std::future<Turn>> ChatPolicy::next_turns(std::span<const TurnRequest> requests) const {
  std::vector<std::future<Turn>> turns;
  for (const TurnRequest& request : requests) {
    Trajectory& trajectory = request.trajectory;
    const std::uint64_t stream = request.stream.value_or(setup_.group);
    const int turn = trajectory.tool_use ? trajectory.tool_use->turns : 0;
    const std::uint64_t seed = turn == 0 ? stream : child_seed(stream, turn);
    auto reply = setup_.chat.ask({.messages = messages_to_send(trajectory),
                                  .temperature = setup_.sampling.temperature,
                                  .max_tokens = room_left(trajectory),
                                  .stop = setup_.stop,
                                  .top_p = setup_.sampling.top_p,
                                  .seed = server_seed(seed, trajectory.sample),
                                  .stop_texts = setup_.sampling.stop,
                                  .group = setup_.group,
                                  .tools = setup_.tools});
    turns.push_back(deferred([&trajectory, reply = std::move(reply)]() mutable {
      return add_reply(reply.get(), trajectory);
    }));
  }
  return turns;
}

/// Results do not count, since only the server can count their tokens.
int ChatPolicy::room_left(const Trajectory& trajectory) const {
  const std::int64_t most = setup_.sampling.max_tokens;
  const std::int64_t used = trajectory.text_only.value().completion_tokens;
  return static_cast<int>(most - std::clamp<std::int64_t>(used, 0, most));
}

}  // namespace rollmark
