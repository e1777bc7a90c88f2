#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/places.h"
#include "environment/tools/schema.h"
#include "rollmark/config.h"

namespace rollmark {

/// What has one instance for each rollout, and any number of tools that share it: the run's
/// environment, or an MCP server.
struct Host {
  Host(std::shared_ptr<EnvironmentFactory> made, std::string shown_as);

  std::shared_ptr<EnvironmentFactory> factory;
  /// As a message names it.
  std::string name;
  ToolLimits limits;
  mutable Places places;
};

/// A tool, with what is known of it before any rollout. Thread-safe.
class OfferedTool {
 public:
  explicit OfferedTool(std::shared_ptr<Tool> tool);
  OfferedTool(const std::string& schema, const ToolLimits& limits, std::size_t host);

  /// Null for a tool of a host.
  Tool* tool() const { return tool_.get(); }
  std::optional<std::size_t> host() const { return host_; }
  const std::string& name() const { return name_; }
  const Json& schema() const { return *schema_; }
  const ArgumentChecker& checker() const { return checker_; }
  const ToolLimits& limits() const { return limits_; }

  /// Waits until fewer calls run than the limit allows. The place is held while the result lives.
  std::shared_ptr<void> take_place(const std::stop_token& stop) const { return places_.take(stop); }

 private:
  std::shared_ptr<Tool> tool_;
  std::optional<std::size_t> host_;
  std::shared_ptr<const Json> schema_;
  std::string name_;
  ArgumentChecker checker_;
  ToolLimits limits_;
  mutable Places places_;
};

/// The tools of a run, and its environment. Thread-safe.
class Toolbox {
 public:
  /// Throws if a tool cannot work here, such as for want of a sandbox or a server.
  Toolbox(const ToolOptions& options, const std::stop_token& stop,
          const EnvironmentOptions& environment = {});

  const std::deque<OfferedTool>& tools() const { return tools_; }
  /// The environment is the first, if there is one.
  const std::deque<Host>& hosts() const { return hosts_; }
  bool has_environment() const { return has_environment_; }
  std::vector<std::string> names() const;
  /// A JSON list. Empty if there are no tools.
  std::string schemas() const;

 private:
  void add(const std::string& text, const std::stop_token& stop);
  void add_host(std::shared_ptr<EnvironmentFactory> factory, std::string name);
  void check_latest() const;

  std::deque<OfferedTool> tools_;
  std::deque<Host> hosts_;
  bool has_environment_;
};

/// What of a tool's or an environment's spec shapes a run's result. A server's address does not:
/// its schemas do.
std::string shaping_part_of_tool(const std::string& text);

}  // namespace rollmark
