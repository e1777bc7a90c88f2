#pragma once

#include <map>
#include <span>

#include "environment/tools/toolbox.h"
#include "rollout/environment.h"

namespace rollmark {

/// One rollout's instances of the tools and their hosts. Each function throws if one is broken.
class ToolSession final : public Episode {
 public:
  ToolSession(const Toolbox& toolbox, std::stop_token stop);
  ToolSession(const ToolSession&) = delete;
  ToolSession& operator=(const ToolSession&) = delete;
  /// Releases what has not been released.
  ~ToolSession() override;

  /// `kwargs` is an object with a member for some of the tools, or null.
  void create(const std::string& problem_id, int sample, const Json& kwargs);
  /// Creates the hosts' instances, and resets the environment with the problem's row.
  void open_hosts(const Json& columns);

  std::string opening() const override { return opening_; }
  /// Runs the calls at once, unless one goes to a host.
  std::vector<ToolAnswer> answer(std::span<const ToolCall> calls) override;
  EnvironmentStep respond(const std::string& text) override;
  /// Asks each instance for its reward, and releases them.
  void finish(ToolUse& use) override;
  std::unique_ptr<Episode> fork() const override;

 private:
  void create_tools();

  struct Hosted {
    std::shared_ptr<void> place;
    std::unique_ptr<EnvironmentInstance> instance;
  };

  ToolAnswer answer(const ToolCall& call, const std::stop_token& stop) const;
  bool is_hosted(const ToolCall& call) const;
  std::exception_ptr release_all() noexcept;

  const Toolbox& toolbox_;
  std::stop_token stop_;
  /// In the order of the tools. Null for one of a host.
  std::vector<std::unique_ptr<ToolInstance>> instances_;
  std::vector<ToolContext> contexts_;
  /// In the order of the hosts.
  std::vector<Hosted> hosted_;
  std::string opening_;
};

}  // namespace rollmark
