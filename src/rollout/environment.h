#pragma once

#include "base/json.h"
#include "rollout/policy.h"

namespace rollmark {

/// The environment's answer to one call.
struct ToolAnswer {
  ToolResult result;
  bool truncated = false;
};

/// The environment's side of one rollout. Each function throws if the environment is broken.
/// Destroying it frees what it holds, also if it was not finished.
class Episode {
 public:
  virtual ~Episode() = default;

  /// One answer for each call, in their order.
  virtual std::vector<ToolAnswer> answer(std::span<const ToolCall> calls) = 0;

  /// Called once, after the last turn. Gives any rewards for the whole rollout, by name.
  virtual std::map<std::string, std::optional<double>> finish() = 0;
};

struct EnvironmentTraits {
  /// It answers calls, so a rollout may have several turns, and waits on a thread of its own.
  bool replies = false;
  int max_turns = 1;
  /// What keeps state beside the conversation, as a message names it. If nothing does, the
  /// environment can fork: a new episode may go on from any turn of another.
  std::string state_keeper{};
};

/// What the policy's turns are addressed to. Thread-safe.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual EnvironmentTraits traits() const = 0;

  /// `columns` is the problem's row.
  virtual std::unique_ptr<Episode> begin(const Problem& problem, const Json& columns, int sample,
                                         const std::stop_token& stop) const = 0;
};

}  // namespace rollmark
