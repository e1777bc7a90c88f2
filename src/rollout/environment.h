#pragma once

#include "base/json.h"
#include "rollmark/environment.h"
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

  /// What it appends to the prompt's last message.
  virtual std::string opening() const = 0;

  /// One answer for each call, in their order.
  virtual std::vector<ToolAnswer> answer(std::span<const ToolCall> calls) = 0;

  /// For a turn with no call. Only an environment that `responds` is asked.
  virtual EnvironmentStep respond(const std::string& text) = 0;

  /// Called once, after the last turn. Notes the rewards for the whole rollout.
  virtual void finish(ToolUse& use) = 0;

  /// One that goes on from the same state. Thread-safe.
  virtual std::unique_ptr<Episode> fork() const = 0;
};

struct EnvironmentTraits {
  /// It answers calls, so a rollout may have several turns, and waits on a thread of its own.
  bool replies = false;
  int max_turns = 1;
  /// It also answers a turn that has no call.
  bool responds = false;
  /// What keeps state beside the conversation, as a message names it. If nothing does, a new
  /// episode may go on from any turn of another.
  std::string state_keeper{};
  /// The same, for state that `Episode::fork` cannot copy.
  std::string fork_blocker{};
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
