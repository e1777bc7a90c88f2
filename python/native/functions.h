#pragma once

#include "commands/remote_workers.h"
#include "native/mailbox.h"
#include "native/process_bound.h"

namespace rollmark::python {

/// The user's functions, in the forms that a config takes. Each `add` returns the number under
/// which the mailbox brings that function's calls. python/rollmark/_functions.py answers them.
class Functions {
 public:
  Functions() : mailbox_(std::make_shared<Mailbox>()) {}

  const ProcessBound<Mailbox>& mailbox() const { return mailbox_; }

  /// `settings` is a JSON object of limits, such as `timeout`.
  int add_reward(const std::string& name, const std::string& settings);
  int add_tool(const std::string& schema, const std::string& settings);
  int add_processor(const std::string& settings);
  /// `tools` is a JSON list of schemas.
  int set_environment(const std::string& tools, bool can_copy, const std::string& settings);
  int set_agent();
  int add_workers(int workers);
  /// See `RunConfig::function_versions`.
  void set_version(const std::string& key, const std::string& version) { versions_[key] = version; }

  /// Changes a config, and may outlive this object. `stop` ends the calls of logits processors.
  std::function<void(RunConfig&, const std::stop_token& stop)> installer() const;
  const std::optional<RemoteWorkers>& workers() const { return workers_; }
  RunObserver observer() const;

 private:
  ProcessBound<Mailbox> mailbox_;
  std::map<std::string, RewardFunction> rewards_;
  std::vector<std::shared_ptr<Tool>> tools_;
  std::vector<int> processors_;
  std::shared_ptr<EnvironmentFactory> environment_;
  AgentFunction agent_;
  std::map<std::string, std::string> versions_;
  std::optional<RemoteWorkers> workers_;
};

}  // namespace rollmark::python
