// The tools of an MCP server. Each rollout has a session of its own.
#include <nlohmann/json.hpp>

#include "base/deadline.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "environment/mcp/content.h"
#include "environment/mcp/transport.h"
#include "environment/tools/kinds.h"
#include "io/columns.h"
#include "remote/http.h"

namespace rollmark {
namespace {

constexpr double least_start_seconds = 120;
constexpr int invalid_parameters = -32602;
constexpr int most_pages = 128;

class McpSession final : public EnvironmentInstance {
 public:
  McpSession(std::unique_ptr<McpTransport> transport, const std::stop_token& stop)
      : transport_(std::move(transport)) {
    const Json client = {{"name", "rollmark"}, {"version", "1"}};
    result_of(ask("initialize",
                  {{"protocolVersion", "2025-06-18"},
                   {"capabilities", Json::object()},
                   {"clientInfo", client}},
                  stop));
    transport_->exchange({{"jsonrpc", "2.0"}, {"method", "notifications/initialized"}}, stop);
  }

  std::vector<std::string> list_tools(const std::stop_token& stop) {
    std::vector<std::string> schemas;
    Json parameters = Json::object();
    for (int page = 0; page < most_pages; ++page) {
      const Json result = result_of(ask("tools/list", parameters, stop));
      for (const Json& tool : result.at("tools")) schemas.push_back(schema_of_listed_tool(tool));
      if (result.value("nextCursor", Json()).is_null()) return schemas;
      parameters["cursor"] = result["nextCursor"];
    }
    fail(ErrorCode::system, "its list of tools does not end");
  }

  ToolResult call(const std::string& tool, const std::string& arguments,
                  std::stop_token stop) override {
    const Json response =
        ask("tools/call", {{"name", tool}, {"arguments", parse_json(arguments)}}, stop);
    if (count_at(response, "/error/code") != invalid_parameters)
      return result_of_mcp_call(result_of(response));
    return {.text = "Error: " + text_of(response["error"].value("message", Json(""))),
            .status = CallStatus::bad_arguments};
  }

 private:
  Json ask(const char* method, const Json& parameters, const std::stop_token& stop) {
    return transport_->exchange(
        {{"jsonrpc", "2.0"}, {"id", ++requests_}, {"method", method}, {"params", parameters}},
        stop);
  }

  static Json result_of(const Json& response) {
    if (response.value("result", Json()).is_object()) return response["result"];
    fail(ErrorCode::system, "it answered {}", excerpt(dump_json(response), 300));
  }

  std::unique_ptr<McpTransport> transport_;
  int requests_ = 0;
};

class McpTools final : public EnvironmentFactory {
 public:
  using Open = std::function<std::unique_ptr<McpTransport>()>;

  McpTools(Open open, ToolLimits limits, const std::stop_token& stop)
      : open_(std::move(open)), limits_(limits) {
    tools_ = starting(stop, [&](const auto& deadline) {
      return McpSession(open_(), deadline).list_tools(deadline);
    });
    if (tools_.empty()) fail(ErrorCode::usage, "the server has no tools. Remove it.");
  }

  std::unique_ptr<EnvironmentInstance> create(std::stop_token stop) override {
    return starting(stop, [&](const auto& deadline) {
      return std::make_unique<McpSession>(open_(), deadline);
    });
  }

  std::vector<std::string> tools() const override { return tools_; }
  ToolLimits limits() const override { return limits_; }

 private:
  template <typename Work>
  std::invoke_result_t<Work, std::stop_token> starting(const std::stop_token& stop,
                                                       const Work& work) const {
    const double seconds = std::max(limits_.seconds, least_start_seconds);
    const Deadline deadline(seconds, stop);
    try {
      return work(deadline.token());
    } catch (const Json::exception& error) {
      fail(ErrorCode::system, "its answer is not in MCP's form ({})", error.what());
    } catch (const Error& error) {
      if (!is_cancellation(error) || stop.stop_requested()) throw;
      fail(ErrorCode::system, "it did not start within {} s", seconds);
    }
  }

  Open open_;
  ToolLimits limits_;
  std::vector<std::string> tools_;
};

}  // namespace

std::shared_ptr<EnvironmentFactory> make_mcp_tools(Spec& spec, const std::stop_token& stop) {
  const std::string& target = spec.model;
  if (target.empty()) fail(ErrorCode::usage, "it names no server. Give mcp:URL or mcp:COMMAND.");
  ToolLimits limits{.output_bytes = 16 << 10, .concurrency = std::max(16, 2 * cores_allowed())};
  McpTools::Open open = [target] { return open_mcp_command(target); };
  if (target.starts_with("http://") || target.starts_with("https://")) {
    url_path(target);
    const std::optional<std::string> variable = spec.take("key_env");
    const std::string key = variable ? key_from_environment(*variable, true) : "";
    open = [target, key] { return open_mcp_address(target, key); };
    limits.concurrency = 1024;
  }
  limits = take_limits(spec, limits);
  spec.refuse_unknown();
  return std::make_shared<McpTools>(std::move(open), limits, stop);
}

}  // namespace rollmark
