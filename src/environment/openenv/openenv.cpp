// An environment that an OpenEnv server runs. docs/environments.md says how actions are made.
#include <atomic>
#include <nlohmann/json.hpp>

#include "base/deadline.h"
#include "base/fail.h"
#include "base/places.h"
#include "base/seeds.h"
#include "base/strings.h"
#include "environment/mcp/content.h"
#include "environment/openenv/session.h"
#include "environment/tools/kinds.h"
#include "io/columns.h"
#include "remote/http.h"

namespace rollmark {
namespace {

/// How the model acts: by its text, by the server's own tools, or by a tool that is the action.
struct Actions {
  std::string text_field{};
  bool are_listed = false;
  std::vector<std::string> tools{};
};

/// Its only member if that is a text, and otherwise its JSON.
std::string text_of_observation(Json observation) {
  if (!observation.is_object()) return text_of(observation);
  for (const char* key : {"metadata", "done", "reward"}) observation.erase(key);
  if (observation.empty()) return "";
  const bool is_text = observation.size() == 1 && observation.front().is_string();
  return is_text ? text_of(observation.front()) : dump_json(observation);
}

Json data_of(const Json& reply) {
  if (reply.value("type", Json()) == "observation") return reply.at("data");
  fail(ErrorCode::system, "its server answered {}",
       excerpt(dump_json(reply.value("data", reply)), 500));
}

std::optional<double> reward_of(const Json& data) {
  const Json given = data.value("reward", Json());
  if (given.is_boolean()) return given == true ? 1 : 0;
  if (!given.is_null() && !number_of(given)) fail(ErrorCode::system, "its reward is no number");
  return number_of(given);
}

ToolResult result_of_listed_tool(const Json& observation) {
  if (const Json* error = find_member(observation, "error")) {
    if (error->value("error_type", Json()) == "transport_error")
      fail(ErrorCode::system, "its server answered {}", excerpt(dump_json(*error), 500));
    return {.text = "Error: " + text_of(error->value("message", Json(""))),
            .status = CallStatus::error};
  }
  const Json result = observation.value("result", Json());
  return result.contains("content") ? result_of_mcp_call(result) : ToolResult{text_of(result)};
}

class OpenEnvInstance final : public EnvironmentInstance {
 public:
  OpenEnvInstance(const Actions& actions, std::shared_ptr<OpenEnvSession> session)
      : actions_(actions), session_(std::move(session)) {}

  std::string reset(const std::string& row, std::stop_token stop) override {
    Json arguments = parse_json(row);
    // The rollouts of a group must face the same task.
    if (arguments["seed"].is_null())
      arguments["seed"] = server_seed(problem_seed(0, text_of(arguments["id"])), 0);
    const std::string text =
        text_of_observation(data_of(session_->ask("reset", arguments, stop)).at("observation"));
    return text.empty() ? "" : "\n\n" + text;
  }

  EnvironmentStep respond(const std::string& text, std::stop_token stop) override {
    if (actions_.text_field.empty()) return {};
    const Json reply = session_->ask("step", {{actions_.text_field, text}}, stop);
    const Json data = data_of(reply);
    return {.reply = text_of_observation(data.at("observation")),
            .reward = reward_of(data),
            .done = data.value("done", Json()) == true};
  }

  ToolResult call(const std::string& tool, const std::string& arguments,
                  std::stop_token stop) override {
    Json action = parse_json(arguments);
    if (actions_.are_listed)
      action = {{"type", "call_tool"}, {"tool_name", tool}, {"arguments", action}};
    const Json reply = session_->ask("step", action, stop);
    if (is_refusal(reply)) return {.text = refusal_of(reply), .status = CallStatus::bad_arguments};
    const Json data = data_of(reply);
    const Json& observation = data.at("observation");
    ToolResult result = actions_.are_listed ? result_of_listed_tool(observation)
                                            : ToolResult{text_of_observation(observation)};
    result.reward = reward_of(data);
    result.done = data.value("done", Json()) == true;
    return result;
  }

 private:
  static bool is_refusal(const Json& reply) {
    return reply.value(Json::json_pointer("/data/code"), Json()) == "VALIDATION_ERROR";
  }

  static std::string refusal_of(const Json& reply) {
    return "Error: " + dump_json(reply["data"].value("errors", reply["data"]));
  }

  const Actions& actions_;
  std::shared_ptr<OpenEnvSession> session_;
};

class OpenEnv final : public EnvironmentFactory {
 public:
  OpenEnv(std::string url, std::string key, ToolLimits limits, const std::stop_token& stop)
      : url_(std::move(url)), key_(std::move(key)), limits_(limits) {
    try {
      actions_ = find_actions(stop);
    } catch (const Json::exception& error) {
      fail(ErrorCode::system, "{} does not answer as OpenEnv does ({}).", url_, error.what());
    }
  }

  std::unique_ptr<EnvironmentInstance> create(std::stop_token stop) override {
    return std::make_unique<OpenEnvInstance>(actions_, free_session(stop));
  }

  std::vector<std::string> tools() const override { return actions_.tools; }
  ToolLimits limits() const override { return limits_; }

 private:
  using Clock = std::chrono::steady_clock;

  /// One rollout asks at a time. It waits as long as any of ours holds a session.
  std::shared_ptr<OpenEnvSession> free_session(const std::stop_token& stop) {
    const auto place = asking_.take(stop);
    const std::chrono::duration<double> patience(limits_.seconds);
    for (auto since = Clock::now(); Clock::now() - since < patience;) {
      const bool is_ours = held_ > 0;
      if (auto session = open_in_time(stop)) {
        ++held_;
        return {session.release(), [this](OpenEnvSession* ended) {
                  delete ended;
                  --held_;
                }};
      }
      if (is_ours) since = Clock::now();
      for (int held = held_, waits = 0; held == held_ && waits < 50 && !stop.stop_requested();
           ++waits)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    fail(ErrorCode::system, "{} has had no free session for {} s", url_, limits_.seconds);
  }

  std::unique_ptr<OpenEnvSession> open_in_time(const std::stop_token& stop) const {
    const Deadline deadline(limits_.seconds, stop);
    try {
      return OpenEnvSession::open(url_, key_, deadline.token());
    } catch (const Error& error) {
      if (!is_cancellation(error) || stop.stop_requested()) throw;
      fail(ErrorCode::system, "{} opened no session within {} s", url_, limits_.seconds);
    }
  }

  Actions find_actions(const std::stop_token& stop) {
    const HttpReply reply =
        HttpConnection().send(json_request(url_ + "/schema", "", key_, 30), stop);
    if (reply.status != 200) {
      fail(ErrorCode::system, "{}/schema gave {}. Check that an OpenEnv server runs there.", url_,
           reply.status == 0 ? reply.body : fmt::format("the status {}", reply.status));
    }
    Json schema = Json::parse(reply.body).at("action");
    Json& fields = schema["properties"];
    if (fields.is_object()) fields.erase("metadata");
    if (fields.empty() || fields.contains("tool_name")) return listed_tools(stop);
    const Json& first = fields.front();
    if (fields.size() == 1 && first.value("type", Json()) == "string" && !first.contains("enum"))
      return {.text_field = fields.begin().key()};
    const Json description = schema.value("description", Json("Takes one step."));
    return {.tools = {schema_of_listed_tool(
                {{"name", "step"}, {"description", description}, {"inputSchema", schema}})}};
  }

  Actions listed_tools(const std::stop_token& stop) {
    const std::shared_ptr<OpenEnvSession> session = free_session(stop);
    const Deadline deadline(limits_.seconds, stop);
    const Json data = data_of(session->ask("step", {{"type", "list_tools"}}, deadline.token()));
    Actions actions{.are_listed = true};
    for (const Json& tool : data.at("observation").at("tools"))
      actions.tools.push_back(schema_of_listed_tool(tool));
    return actions;
  }

  std::string url_;
  std::string key_;
  ToolLimits limits_;
  Places asking_{1};
  std::atomic<int> held_ = 0;
  Actions actions_;
};

}  // namespace

std::shared_ptr<EnvironmentFactory> make_openenv(Spec& spec, const std::stop_token& stop) {
  std::string url = spec.model.starts_with("ws") ? "http" + spec.model.substr(2) : spec.model;
  url_path(url);
  url.erase(url.find_last_not_of('/') + 1);
  if (url.ends_with("/ws")) url.resize(url.size() - 3);
  const ToolLimits limits = take_limits(spec, environment_limits);
  const std::optional<std::string> variable = spec.take("key_env");
  spec.refuse_unknown();
  return std::make_shared<OpenEnv>(url, variable ? key_from_environment(*variable, true) : "",
                                   limits, stop);
}

}  // namespace rollmark
