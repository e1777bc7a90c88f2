#include "policy/token_policy.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/fail.h"
#include "base/seeds.h"
#include "rollout/conversation_state.h"
#include "rollout/messages.h"
#include "rollout/reward.h"

namespace rollmark {
namespace {

/// Above the longest token of any vocabulary. It spares encoding a text that cannot fit.
constexpr std::size_t most_token_bytes = 256;

[[noreturn]] void refuse_long_prompt(std::size_t size, std::string_view unit, int max_context) {
  fail(ErrorCode::capacity,
       "The prompt has {} {}, which leaves no room in a context of {} tokens. Shorten it, or raise "
       "--max-context if the model allows.",
       size, unit, max_context);
}

std::vector<Token> encode_prompt(const TokenPolicy::Setup& setup, const Problem& problem) {
  if (!problem.prompt_ids.empty()) return problem.prompt_ids;
  std::size_t bytes = 0;
  for (const Message& message : problem.messages) bytes += message.content.size();
  if (bytes > most_token_bytes * setup.max_context)
    refuse_long_prompt(bytes, "bytes", setup.max_context);
  return setup.chat.encode_prompt(problem.messages);
}

void check_vocabulary(std::span<const Token> prompt, const EngineInfo& model) {
  if (prompt.empty() || std::ranges::max(prompt) < model.vocabulary_size) return;
  fail(ErrorCode::input, "The prompt has the id {}, but the model's end at {}. Use its tokenizer.",
       std::ranges::max(prompt), model.vocabulary_size - 1);
}

/// The strictest templates want nine letters or digits.
bool is_usable_id(const std::string& id) {
  const auto is_plain = [](unsigned char byte) { return byte < 128 && std::isalnum(byte) != 0; };
  return id.size() == 9 && id != ToolTemplate::mark && std::ranges::all_of(id, is_plain);
}

/// Of the messages that follow the prompt. The calls have no arguments.
std::vector<Exchange> exchanges_in(std::span<const Message> messages) {
  std::vector<Exchange> exchanges;
  for (const Message& message : messages) {
    if (message.role == "assistant" || exchanges.empty()) {
      exchanges.emplace_back();
      continue;
    }
    exchanges.back().replies.push_back(message);
    if (message.role != "tool") continue;
    const Json fields = parse_json(message.other_fields);
    exchanges.back().calls.push_back({.name = fields.at("name"), .id = fields.at("tool_call_id")});
  }
  return exchanges;
}

}  // namespace

Trajectory TokenPolicy::start(const Problem& problem) const {
  Trajectory root;
  root.messages = problem.messages;
  attempt(root, [&] {
    root.sequence.append({.origin = Origin::prompt, .ids = encode_prompt(setup_, problem)});
    check_vocabulary(problem.prompt_ids, setup_.engine.info());
    const std::size_t size = root.sequence.size() + setup_.prefill.size();
    if (std::cmp_greater_equal(size, setup_.max_context))
      refuse_long_prompt(size, "tokens", setup_.max_context);
    if (!setup_.prefill.empty())
      root.sequence.append({.origin = Origin::chat_template, .ids = setup_.prefill});
  });
  return root;
}

std::vector<std::future<Turn>> TokenPolicy::next_turns(
    std::span<const TurnRequest> requests) const {
  std::vector<GenerateRequest> batch;
  for (const auto& [trajectory, stream, keep_until] : requests) {
    const std::uint64_t seed = stream.value_or(child_seed(setup_.seed, trajectory.sample));
    const int turn = trajectory.tool_use ? trajectory.tool_use->turns : 0;
    batch.push_back(request_after(trajectory.sequence, turn == 0 ? seed : child_seed(seed, turn)));
    batch.back().keep_until = keep_until;
    if (!stream) batch.back().sample = trajectory.sample;
  }
  std::vector<std::future<Turn>> turns;
  for (auto& generation : setup_.engine.generate(std::move(batch))) {
    Trajectory& trajectory = requests[turns.size()].trajectory;
    turns.push_back(deferred([this, &trajectory, generation = std::move(generation)]() mutable {
      return add_turn(generation.get(), trajectory);
    }));
  }
  return turns;
}

Turn TokenPolicy::add_turn(Generation generation, Trajectory& trajectory) const {
  trajectory.sequence.append(std::move(generation.segment));
  trajectory.computed_tokens += generation.computed_tokens;
  return {generation.finish_reason, add_message(generation.finish_reason, trajectory)};
}

std::vector<ToolCall> TokenPolicy::add_message(FinishReason finish, Trajectory& trajectory) const {
  const auto& segments = trajectory.sequence.segments();
  const std::vector<Token> ids = turn_at(trajectory.sequence, segments.size() - 1);
  if (setup_.tool_format == nullptr) {
    trajectory.response = text_of(ids);
    trajectory.messages.push_back({.role = "assistant", .content = trajectory.response});
    return {};
  }
  const bool is_first = trajectory.tool_use.value().turns == 0;
  const Segment& before = *segments[is_first ? 0 : segments.size() - 2];
  ParsedTurn parsed = setup_.tool_format->parse(before.ids, ids, finish == FinishReason::length);
  std::size_t number = trajectory.tool_use.value().calls.size();
  for (ToolCall& call : parsed.calls) {
    ++number;
    if (!is_usable_id(call.id)) call.id = numbered_call_id(number);
  }
  trajectory.messages.push_back(setup_.tool_format->message(parsed, ids));
  trajectory.response = std::move(parsed.answer);
  return std::move(parsed.calls);
}

void TokenPolicy::read_replies(Trajectory& trajectory) const {
  const std::span<const Message> prompt = prompt_messages(trajectory);
  const auto exchanges = exchanges_in(std::span(trajectory.messages).subspan(prompt.size()));
  Sequence& sequence = trajectory.sequence;
  const std::vector<Token> turn = turn_at(sequence, sequence.segments().size() - 1);
  sequence.append(
      {.origin = Origin::tool,
       .ids = setup_.tool_format->results_after(turn, prompt, exchanges, room_left(sequence))});
}

bool TokenPolicy::has_room(const Trajectory& trajectory) const {
  return room_left(trajectory.sequence) > 0;
}

int TokenPolicy::room_left(const Sequence& sequence) const {
  const int size = static_cast<int>(sequence.size());
  const int response = static_cast<int>(sequence.response_ids().size());
  return std::min(setup_.sampling.max_tokens - response, setup_.max_context - size);
}

std::string TokenPolicy::text_of(std::span<const Token> turn) const {
  // Not every vocabulary marks its end token as special.
  if (!turn.empty() && std::ranges::count(setup_.end_tokens, turn.back()) > 0)
    turn = turn.first(turn.size() - 1);
  return setup_.chat.tokenizer().decode(turn);
}

GenerateRequest TokenPolicy::request_after(const Sequence& sequence, std::uint64_t seed) const {
  GenerateRequest request{.prompt = sequence.ids(),
                          .sampling = setup_.sampling,
                          .seed = seed,
                          .keep_cached = false,
                          .stop = setup_.stop,
                          .group = setup_.group,
                          .on_token = setup_.on_token};
  request.sampling.max_tokens = room_left(sequence);
  for (const Token id : setup_.end_tokens) {
    const bool is_known = std::ranges::count(setup_.engine.info().end_tokens, id) > 0;
    if (!is_known && !setup_.sampling.ignore_eos) request.sampling.stop_ids.push_back(id);
  }
  return request;
}

}  // namespace rollmark
