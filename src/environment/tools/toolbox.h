#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "environment/tools/schema.h"
#include "rollmark/config.h"

namespace rollmark {

/// A tool of a run, with its limits.
class OfferedTool {
 public:
  /// Throws if its schema or a limit is not valid.
  explicit OfferedTool(std::shared_ptr<Tool> tool);

  Tool& tool() const { return *tool_; }
  const std::string& name() const { return name_; }
  const Json& schema() const { return *schema_; }
  const ArgumentChecker& checker() const { return checker_; }
  const ToolLimits& limits() const { return limits_; }

  /// Waits until fewer calls run than the limit allows. The place is held while the result lives.
  std::shared_ptr<void> take_place(const std::stop_token& stop) const;

 private:
  std::shared_ptr<Tool> tool_;
  std::shared_ptr<const Json> schema_;
  std::string name_;
  ArgumentChecker checker_;
  ToolLimits limits_;

  mutable std::mutex mutex_;
  mutable std::condition_variable_any has_room_;
  mutable int running_ = 0;
};

/// The tools of a run. Thread-safe.
class Toolbox {
 public:
  /// Throws if a tool cannot work here, such as for want of a sandbox or a server.
  Toolbox(const ToolOptions& options, const std::stop_token& stop);

  const std::deque<OfferedTool>& tools() const { return tools_; }
  std::vector<std::string> names() const;
  /// A JSON list. Empty if there are no tools.
  std::string schemas() const;

 private:
  void add(std::shared_ptr<Tool> tool);

  std::deque<OfferedTool> tools_;
};

/// What of a tool's spec shapes a run's result. A server's address does not: its schema does.
std::string shaping_part_of_tool(const std::string& text);

}  // namespace rollmark
