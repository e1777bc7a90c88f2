#pragma once

#include <future>
#include <span>

#include "rollmark/trajectory.h"
#include "rollout/tool_call.h"

namespace rollmark {

/// How a turn of the policy ended, and what it asks of the environment.
struct Turn {
  FinishReason finish_reason = FinishReason::stop;
  std::vector<ToolCall> calls{};
};

struct TurnRequest {
  Trajectory& trajectory;
  /// The random stream of the rollout's turns. Unset: that of its sample number.
  std::optional<std::uint64_t> stream{};
  /// What is sampled stays cached until then.
  std::stop_token keep_until{};
};

/// Continues the rollouts of one problem. Thread-safe.
class Policy {
 public:
  virtual ~Policy() = default;

  /// A pending rollout that holds the prompt, or a failed one if the prompt cannot be used.
  virtual Trajectory start(const Problem& problem) const = 0;

  /// Queues the requests together. Waiting for a turn adds it to its trajectory.
  virtual std::vector<std::future<Turn>> next_turns(
      std::span<const TurnRequest> requests) const = 0;

  /// Takes in the messages that the environment has added since the last turn.
  virtual void read_replies(Trajectory& trajectory) const = 0;

  /// Whether the limits on tokens leave room for more.
  virtual bool has_room(const Trajectory& trajectory) const = 0;
};

}  // namespace rollmark
