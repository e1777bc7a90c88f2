// A tool that a server runs. docs/tools.md gives the protocol.
#include <future>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "base/fail.h"
#include "base/strings.h"
#include "environment/tools/kinds.h"
#include "remote/http.h"

namespace rollmark {
namespace {

class ToolServer {
 public:
  ToolServer(std::string url, std::string key, double seconds)
      : url_(std::move(url)), key_(std::move(key)), seconds_(seconds) {}

  /// A null body makes it a GET. A request that got no reply is sent again unless it is a call.
  Json ask(std::string_view route, const Json& body, const std::stop_token& stop) const {
    const bool is_call = route == "call";
    // The session ends a call at its time limit, and tells the model.
    HttpRequest request{.url = fmt::format("{}/{}", url_, route),
                        .headers = {"Content-Type: application/json"},
                        .body = body.is_null() ? "" : dump_json(body),
                        .timeout_seconds = is_call ? 0 : seconds_};
    if (!key_.empty()) request.headers.push_back("Authorization: Bearer " + key_);
    for (int tries = 1;; ++tries) {
      // On a connection that it has used before, libcurl repeats an unanswered request by itself.
      const HttpReply reply = HttpConnection().send(request, stop);
      if (reply.status != 0 || reply.timed_out || is_call || tries == 3)
        return read(request, reply);
      std::this_thread::sleep_for(std::chrono::milliseconds(100 * tries));
    }
  }

  [[noreturn]] void refuse(std::string_view route, const Json& reply, std::string_view form) const {
    fail(ErrorCode::system, "{}/{} answered {}. It must answer {}.", url_, route,
         shown(dump_json(reply)), form);
  }

 private:
  Json read(const HttpRequest& request, const HttpReply& reply) const {
    if (reply.status == 0) {
      fail(ErrorCode::system, "{} did not answer ({}). Check that the server runs.", request.url,
           reply.body);
    }
    if (reply.status / 100 != 2) {
      fail(ErrorCode::system, "{} answered with the status {}: {}", request.url, reply.status,
           shown(reply.body));
    }
    if (trimmed(reply.body).empty()) return Json::object();
    // Our own parser would take a reward of NaN for none.
    if (!Json::accept(reply.body))
      fail(ErrorCode::system, "{} answered {}, which is not JSON.", request.url, shown(reply.body));
    return at_place(request.url, [&] { return parse_json(reply.body); });
  }

  std::string shown(const std::string& text) const {
    return excerpt(key_.empty() ? text : replaced(text, key_, "[key]"), 200);
  }

  std::string url_;
  std::string key_;
  double seconds_;
};

std::string new_instance_name() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

class HttpInstance final : public ToolInstance {
 public:
  HttpInstance(const ToolServer& server, const ToolContext& context, const std::stop_token& stop)
      : server_(server) {
    try {
      create(context, stop);
    } catch (const Error&) {
      release_if_possible();
      throw;
    }
  }

  ToolResult call(const std::string& arguments, std::stop_token stop) override {
    const Json reply = ask("call", {{"arguments", parse_json(arguments)}}, stop);
    const Json error = reply.is_object() ? reply.value("error", Json()) : Json();
    const bool has_text = reply.contains("text") && reply["text"].is_string();
    if (!has_text || !(error.is_null() || error.is_boolean()))
      server_.refuse("call", reply, R"({"text": "..."}, with any "error" true or false)");
    return {.text = reply["text"],
            .status = error == true ? CallStatus::error : CallStatus::ok,
            .reward = reward_in("call", reply),
            .done = reply.value("done", Json()) == true};
  }

  std::optional<double> reward(std::stop_token stop) override {
    const Json reply = ask("reward", Json::object(), stop);
    if (reply != Json::object() && !reply.contains("reward"))
      server_.refuse("reward", reply, R"({"reward": 1} or {})");
    return reward_in("reward", reply);
  }

  void release() override { ask("release", Json::object(), {}); }

 private:
  Json ask(std::string_view route, const Json& fields, const std::stop_token& stop) const {
    Json body = {{"instance", name_}};
    body.update(fields);
    return server_.ask(route, body, stop);
  }

  /// A stop leaves it some seconds, or the release could reach the server before the creation.
  void create(const ToolContext& context, const std::stop_token& stop) const {
    const Json fields = {{"id", context.problem_id},
                         {"sample", context.sample},
                         {"kwargs", parse_json(context.kwargs)}};
    std::stop_source give_up;
    auto reply =
        std::async(std::launch::async, [&] { ask("create", fields, give_up.get_token()); });
    const auto comes_within = [&reply](int milliseconds) {
      return reply.wait_for(std::chrono::milliseconds(milliseconds)) == std::future_status::ready;
    };
    while (!comes_within(50)) {
      if (stop.stop_requested() && !comes_within(5000)) give_up.request_stop();
    }
    reply.get();
  }

  /// The server may have made the instance before its reply was lost.
  void release_if_possible() {
    try {
      release();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is reported.
    }
  }

  std::optional<double> reward_in(std::string_view route, const Json& reply) const {
    const Json given = reply.value("reward", Json());
    if (given.is_null()) return std::nullopt;
    const auto reward = given.is_string() ? std::nullopt : number_of(given);
    if (!reward) server_.refuse(route, reply, R"(an object whose "reward" is a number or null)");
    return reward;
  }

  const ToolServer& server_;
  std::string name_ = new_instance_name();
};

class HttpTool final : public Tool {
 public:
  HttpTool(ToolServer server, ToolLimits limits, const std::stop_token& stop)
      : server_(std::move(server)),
        limits_(limits),
        schema_(dump_json(server_.ask("schema", nullptr, stop))) {}

  std::string schema() const override { return schema_; }
  ToolLimits limits() const override { return limits_; }

  std::unique_ptr<ToolInstance> create(const ToolContext& context, std::stop_token stop) override {
    return std::make_unique<HttpInstance>(server_, context, stop);
  }

 private:
  ToolServer server_;
  ToolLimits limits_;
  std::string schema_;
};

}  // namespace

std::shared_ptr<Tool> make_http_tool(Spec& spec, const std::stop_token& stop) {
  std::string url = fmt::format("{}:{}", spec.kind, spec.model);
  url_path(url);
  url.erase(url.find_last_not_of('/') + 1);
  const ToolLimits limits = take_limits(spec, {});
  const std::optional<std::string> variable = spec.take("key_env");
  spec.refuse_unknown();
  // A short limit on calls must not break the other routes.
  const double seconds = std::max(limits.seconds, 10.0);
  ToolServer server(url, variable ? key_from_environment(*variable, true) : "", seconds);
  return std::make_shared<HttpTool>(std::move(server), limits, stop);
}

}  // namespace rollmark
