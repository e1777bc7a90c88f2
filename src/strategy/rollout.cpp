#include "strategy/rollout.h"

#include <algorithm>

#include "base/fail.h"
#include "base/seeds.h"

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

std::vector<Token> encode_prompt(const Policy& policy, const Problem& problem) {
  std::size_t bytes = 0;
  for (const Message& message : problem.messages) bytes += message.content.size();
  if (bytes > most_token_bytes * policy.max_context) {
    refuse_long_prompt(bytes, "bytes", policy.max_context);
  }
  return policy.chat.encode_prompt(problem.messages);
}

bool may_follow(RolloutState now, RolloutState next) {
  using enum RolloutState;
  if (now == completed || now == failed) return false;
  if (next == running) return now != running;
  if (next == calling_tools) return now == running;
  return next == failed || (next == completed && now != pending);
}

}  // namespace

Trajectory root_of(const Policy& policy, const Problem& problem) {
  Trajectory root;
  root.messages = problem.messages;
  attempt(root, [&] {
    root.sequence.append({.origin = Origin::prompt, .ids = encode_prompt(policy, problem)});
    if (std::cmp_greater_equal(root.sequence.size(), policy.max_context))
      refuse_long_prompt(root.sequence.size(), "tokens", policy.max_context);
  });
  return root;
}

int room_left(const Policy& policy, const Sequence& sequence) {
  const int size = static_cast<int>(sequence.size());
  const int response = static_cast<int>(sequence.response_ids().size());
  return std::min(policy.sampling.max_tokens - response, policy.max_context - size);
}

std::string response_text(const Policy& policy, std::span<const Token> response) {
  // Not every vocabulary marks its end token as special.
  if (!response.empty() && std::ranges::count(policy.end_tokens, response.back()) > 0)
    response = response.first(response.size() - 1);
  return policy.chat.tokenizer().decode(response);
}

GenerateRequest request_for_rest(const Policy& policy, const Sequence& sequence,
                                 std::uint64_t seed) {
  GenerateRequest request{.prompt = sequence.ids(),
                          .sampling = policy.sampling,
                          .seed = seed,
                          .keep_cached = false,
                          .stop = policy.stop,
                          .keep_until = policy.keep_until,
                          .group = policy.group};
  request.sampling.max_tokens = room_left(policy, sequence);
  for (const Token id : policy.end_tokens) {
    const bool is_known = std::ranges::count(policy.engine.info().end_tokens, id) > 0;
    if (!is_known && !policy.sampling.ignore_eos) request.sampling.stop_ids.push_back(id);
  }
  return request;
}

GenerateRequest next_request(const Policy& policy, const Problem& problem,
                             const Trajectory& trajectory, int turn) {
  const std::uint64_t seed = child_seed(problem_seed(policy.seed, problem.id), trajectory.sample);
  GenerateRequest request =
      request_for_rest(policy, trajectory.sequence, turn == 0 ? seed : child_seed(seed, turn));
  request.sample = trajectory.sample;
  return request;
}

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
  }
}

}  // namespace rollmark
