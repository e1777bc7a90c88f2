#pragma once

#include <map>
#include <span>

#include "environment/tools/toolbox.h"
#include "rollout/environment.h"

namespace rollmark {

/// One rollout's instances of the tools. Each function throws if a tool is broken.
class ToolSession final : public Episode {
 public:
  ToolSession(const Toolbox& toolbox, std::stop_token stop);
  ToolSession(const ToolSession&) = delete;
  ToolSession& operator=(const ToolSession&) = delete;
  /// Releases what has not been released.
  ~ToolSession() override;

  /// `kwargs` is an object with a member for some of the tools, or null.
  void create(const std::string& problem_id, int sample, const Json& kwargs);
  /// Runs the calls at once.
  std::vector<ToolAnswer> answer(std::span<const ToolCall> calls) override;

  /// Asks each instance for its reward, and releases them.
  std::map<std::string, std::optional<double>> finish() override;

 private:
  ToolAnswer answer(const ToolCall& call, const std::stop_token& stop) const;
  std::exception_ptr release_all() noexcept;

  const Toolbox& toolbox_;
  std::stop_token stop_;
  /// In the order of the tools.
  std::vector<std::unique_ptr<ToolInstance>> instances_;
};

}  // namespace rollmark
