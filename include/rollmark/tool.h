#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

namespace rollmark {

/// How a call ended. Whatever the status, the model gets a tool message and goes on.
enum class CallStatus {
  ok,
  malformed,      ///< The call could not be read, such as for broken JSON.
  unknown_tool,   ///< No tool has that name.
  bad_arguments,  ///< The arguments do not fit the schema, or the tool refuses them.
  timeout,        ///< It ran past the tool's time limit.
  error,          ///< It ran and failed, as the model's code does when it crashes.
};

struct ToolResult {
  /// What the model reads.
  std::string text;
  CallStatus status = CallStatus::ok;
  /// A reward for this one call.
  std::optional<double> reward{};
  /// Ends the rollout.
  bool done = false;
};

/// The rollout that an instance serves.
struct ToolContext {
  std::string problem_id;
  int sample = 0;
  /// A JSON object: what the row's `tools_kwargs` hold under the tool's name.
  std::string kwargs = "{}";
};

/// One rollout's use of a tool. What the model did wrong is a ToolResult. An exception means that
/// the tool itself is broken: it fails that rollout, and no other.
class ToolInstance {
 public:
  virtual ~ToolInstance() = default;

  /// `arguments` is a JSON object that fits the schema. The calls of one turn run at once, each on
  /// its own thread. Return or throw soon after `stop` is requested, which happens at the time
  /// limit and when the run is cancelled.
  virtual ToolResult call(const std::string& arguments, std::stop_token stop) = 0;

  /// The reward for the whole rollout. Asked once, after the last turn, unless the rollout failed.
  virtual std::optional<double> reward(std::stop_token /*stop*/) { return std::nullopt; }

  /// Called once and last, also after a failure or a cancellation.
  virtual void release() {}
};

struct ToolLimits {
  /// For one call, from when it starts to run.
  double seconds = 30;
  /// A longer text loses its middle.
  std::size_t output_bytes = 4096;
  /// The most calls that run at once, over all rollouts.
  int concurrency = 64;
};

/// Something that the model may call. Its functions are called from several threads at once.
class Tool {
 public:
  virtual ~Tool() = default;

  /// An OpenAI function schema, as JSON. The chat template gets it whole.
  virtual std::string schema() const = 0;
  virtual ToolLimits limits() const { return {}; }

  /// Called before a rollout's first turn.
  virtual std::unique_ptr<ToolInstance> create(const ToolContext& context,
                                               std::stop_token stop) = 0;

  /// Whether a call's result depends on no earlier call. A step search and `label` need that,
  /// since they go on from the middle of a rollout with new instances.
  virtual bool is_stateless() const { return false; }
};

}  // namespace rollmark
