// What all strategies do to a rollout.
#pragma once

#include <functional>
#include <stop_token>

#include "rollmark/engine.h"
#include "rollmark/trajectory.h"
#include "text/chat_format.h"

namespace rollmark {

/// What a strategy works with.
struct Policy {
  Engine& engine;
  const ChatFormat& chat;
  SamplingOptions sampling;
  std::uint64_t seed;
  int max_context;
  std::stop_token stop;
  /// What is sampled stays cached until then.
  std::stop_token keep_until{};
  /// Names the problem: see `GenerateRequest::group`.
  std::uint64_t group = 0;
  /// The engine's, and those of this run's chat template.
  std::vector<Token> end_tokens = engine.info().end_tokens;
};

/// A pending rollout that holds the prompt, or a failed one if the prompt cannot be used.
Trajectory root_of(const Policy& policy, const Problem& problem);

/// The ids that may still be added, within both the response's limit and the context.
int room_left(const Policy& policy, const Sequence& sequence);

/// Without special tokens, or the token that ends it.
std::string response_text(const Policy& policy, std::span<const Token> response);

/// Asks for all the room that is left.
GenerateRequest request_for_rest(const Policy& policy, const Sequence& sequence,
                                 std::uint64_t seed);
/// The same, on a sample's own stream. `turn` counts the assistant's, from 0.
GenerateRequest next_request(const Policy& policy, const Problem& problem,
                             const Trajectory& trajectory, int turn = 0);

/// Throws if a rollout cannot go from its state to that one.
void move_to(RolloutState next, Trajectory& trajectory);

/// Runs `work`, and fails the rollout with the cause if it throws. What ends the job passes.
void attempt(Trajectory& trajectory, const std::function<void()>& work);

}  // namespace rollmark
