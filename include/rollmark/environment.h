// Environments with state, and agents. docs/environments.md and docs/agents.md describe them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "rollmark/tool.h"

namespace rollmark {

/// What an environment makes of a turn that has no call.
struct EnvironmentStep {
  /// Goes to the model as the user's message. Without one, the rollout ends.
  std::optional<std::string> reply{};
  std::optional<double> reward{};
  bool done = false;
};

/// One rollout's environment. Its functions are called one at a time, and must return or throw soon
/// after `stop` is requested. An exception fails that rollout, and no other. It is destroyed when
/// the rollout ends, also after a failure or a cancellation.
class EnvironmentInstance {
 public:
  virtual ~EnvironmentInstance() = default;

  /// `row` is the problem's, as a JSON object. The result is appended to the prompt's last message.
  virtual std::string reset(const std::string& /*row*/, std::stop_token /*stop*/) { return ""; }

  /// `text` is the turn without its reasoning.
  virtual EnvironmentStep respond(const std::string& /*text*/, std::stop_token /*stop*/) {
    return {};
  }

  /// Calls one of its factory's tools, with a JSON object that fits the schema.
  virtual ToolResult call(const std::string& /*tool*/, const std::string& /*arguments*/,
                          std::stop_token /*stop*/) {
    return {.text = "Error: the environment has no tools.", .status = CallStatus::unknown_tool};
  }

  /// For the whole rollout. Asked once, after the last turn, unless the rollout failed.
  virtual std::optional<double> reward(std::stop_token /*stop*/) { return std::nullopt; }

  /// One with the same state, which goes its own way. Several threads may ask at once.
  virtual std::unique_ptr<EnvironmentInstance> copy(std::stop_token /*stop*/) const {
    return nullptr;
  }
};

inline constexpr ToolLimits environment_limits{
    .seconds = 300, .output_bytes = 64 << 10, .concurrency = 4096};

/// Makes an environment for each rollout. Its functions are called from several threads at once.
class EnvironmentFactory {
 public:
  virtual ~EnvironmentFactory() = default;

  /// It may wait for room, such as a server's free session.
  virtual std::unique_ptr<EnvironmentInstance> create(std::stop_token stop) = 0;

  /// An OpenAI function schema for each tool, as JSON.
  virtual std::vector<std::string> tools() const { return {}; }
  /// Whether its instances have a `copy`, which a step search needs.
  virtual bool can_copy() const { return false; }
  /// `seconds` is for each function of an instance, and `concurrency` counts the instances.
  virtual ToolLimits limits() const { return environment_limits; }
};

/// Plays one rollout by calling the OpenAI API at `base_url`, and may give its reward. `row` is the
/// problem's, as a JSON object. It is called from several threads at once, and must return or throw
/// soon after `stop` is requested.
using AgentFunction = std::function<std::optional<double>(
    const std::string& row, const std::string& base_url, std::stop_token stop)>;

}  // namespace rollmark
