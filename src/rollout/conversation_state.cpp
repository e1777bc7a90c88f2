#include "rollout/conversation_state.h"

#include "base/fail.h"

namespace rollmark {
namespace {

bool may_follow(RolloutState now, RolloutState next) {
  using enum RolloutState;
  if (now == completed || now == failed) return false;
  if (next == running) return now != running;
  if (next == calling_tools) return now == running;
  return next == failed || (next == completed && now != pending);
}

/// One for each turn, result and reply.
std::size_t own_messages(const std::optional<ToolUse>& use) {
  if (!use) return 1;
  std::size_t count = use->turns + use->calls.size();
  for (const ReplyRecord& reply : use->replies) count += reply.messages;
  return count;
}

}  // namespace

void move_to(RolloutState next, Trajectory& trajectory) {
  if (!may_follow(trajectory.state, next)) {
    fail(ErrorCode::system, "a rollout cannot go from the state {} to {}",
         static_cast<int>(trajectory.state), static_cast<int>(next));
  }
  trajectory.state = next;
}

void attempt(Trajectory& trajectory, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    if (ends_the_job(error)) throw;
    move_to(RolloutState::failed, trajectory);
    trajectory.finish_reason = FinishReason::error;
    trajectory.error = error.what();
    trajectory.episode.reset();
  }
}

bool has_called_tools(const Trajectory& trajectory) {
  return trajectory.tool_use && !trajectory.tool_use->calls.empty();
}

std::span<const Message> prompt_messages(const Trajectory& trajectory) {
  const std::size_t own = own_messages(trajectory.tool_use);
  if (own > trajectory.messages.size())
    fail(ErrorCode::input, "the rollout has fewer messages than turns and results");
  return std::span(trajectory.messages).first(trajectory.messages.size() - own);
}

Trajectory before_turn(const Trajectory& whole, int turn) {
  Trajectory start;
  start.sample = whole.sample;
  start.state = RolloutState::running;
  std::size_t messages = prompt_messages(whole).size();
  if (whole.tool_use) {
    start.tool_use = {
        .turns = turn, .calls = whole.tool_use->calls, .replies = whole.tool_use->replies};
    const auto is_later = [turn](const auto& record) { return record.turn >= turn; };
    std::erase_if(start.tool_use->calls, is_later);
    std::erase_if(start.tool_use->replies, is_later);
    messages += own_messages(start.tool_use);
  }
  for (std::size_t i = 0; i < messages; ++i) start.messages.push_back(whole.messages.at(i));
  // The prompt, and then each turn with its results.
  for (int i = 0; i <= 2 * turn; ++i) start.sequence.append(*whole.sequence.segments().at(i));
  return start;
}

std::span<const Token> prefill_of(const Sequence& sequence) {
  const auto& segments = sequence.segments();
  if (segments.size() < 3 || segments[1]->origin != Origin::chat_template) return {};
  return segments[1]->ids;
}

std::vector<Token> turn_at(const Sequence& sequence, std::size_t segment) {
  std::vector<Token> ids;
  if (segment == 2) std::ranges::copy(prefill_of(sequence), std::back_inserter(ids));
  std::ranges::copy(sequence.segments().at(segment)->ids, std::back_inserter(ids));
  return ids;
}

Cost cost_of(const Trajectory& trajectory, std::size_t first_segment) {
  if (trajectory.finish_reason == FinishReason::error) return {};
  const Usage usage = trajectory.text_only.value_or(Usage());
  Cost cost{usage.prompt_tokens, trajectory.computed_tokens, usage.completion_tokens};
  std::int64_t before = 0;
  const auto& segments = trajectory.sequence.segments();
  for (std::size_t i = 0; i < segments.size(); ++i) {
    if (segments[i]->origin == Origin::sampled && i >= first_segment) {
      cost.requested += before;
      cost.generated += std::ssize(segments[i]->ids);
    }
    before += std::ssize(segments[i]->ids);
  }
  for (const Trajectory& part : trajectory.other_parts) cost += cost_of(part);
  return cost;
}

Cost& operator+=(Cost& sum, const Cost& more) {
  sum.requested += more.requested;
  sum.computed += more.computed;
  sum.generated += more.generated;
  sum.seconds += more.seconds;
  return sum;
}

}  // namespace rollmark
