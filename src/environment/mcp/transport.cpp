#include "environment/mcp/transport.h"

#include <poll.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "remote/http.h"
#include "sandbox/shell_command.h"

namespace rollmark {
namespace {

constexpr std::size_t most_line_bytes = 64 << 20;

Json message_in(std::string_view text) { return Json::accept(text) ? parse_json(text) : Json(); }

bool is_response_to(const Json& message, const Json& reply) {
  return reply.contains("id") && !reply.contains("method") && reply["id"] == message["id"];
}

class HttpTransport final : public McpTransport {
 public:
  HttpTransport(std::string url, std::string key) : url_(std::move(url)), key_(std::move(key)) {}

  ~HttpTransport() override {
    if (!session_.empty()) HttpConnection().send(request("DELETE", "", 5), {});
  }

  Json exchange(const Json& message, const std::stop_token& stop) override {
    // On a connection that it has used before, libcurl would repeat an unanswered call.
    const HttpReply reply = HttpConnection().send(request("POST", dump_json(message), 0), stop);
    if (reply.status == 0)
      fail(ErrorCode::system, "{} did not answer ({}). Check that it runs.", url_, reply.body);
    if (reply.status / 100 != 2) {
      const std::string body = key_.empty() ? reply.body : replaced(reply.body, key_, "[key]");
      fail(ErrorCode::system, "{} answered with the status {}: {}. Its address often ends in /mcp.",
           url_, reply.status, excerpt(body, 200));
    }
    if (session_.empty()) session_ = reply.header("mcp-session-id");
    if (!message.contains("id")) return nullptr;
    const bool has_events = reply.header("content-type").starts_with("text/event-stream");
    for (const std::string& text : has_events ? events_in(reply.body) : std::vector{reply.body}) {
      Json response = message_in(text);
      if (!is_response_to(message, response)) continue;
      if (message["method"] == "initialize")
        version_ = response.value(Json::json_pointer("/result/protocolVersion"), "");
      return response;
    }
    fail(ErrorCode::system, "{} gave no MCP response. Check its address.", url_);
  }

 private:
  static std::vector<std::string> events_in(std::string_view stream) {
    std::vector<std::string> events(1);
    for (std::string_view line : split(stream, '\n')) {
      if (trimmed(line).empty()) events.emplace_back();
      if (consume(line, "data:")) events.back() += line;
    }
    return events;
  }

  HttpRequest request(const char* method, std::string body, double seconds) const {
    HttpRequest made = json_request(url_, std::move(body), key_, seconds);
    made.method = method;
    made.headers.emplace_back("Accept: application/json, text/event-stream");
    if (!session_.empty()) made.headers.push_back("Mcp-Session-Id: " + session_);
    if (!version_.empty() && version_.find_first_not_of("0123456789-") == std::string::npos)
      made.headers.push_back("MCP-Protocol-Version: " + version_);
    return made;
  }

  std::string url_;
  std::string key_;
  std::string session_;
  std::string version_;
};

class StdioTransport final : public McpTransport {
 public:
  explicit StdioTransport(const std::string& command) {
    auto [ours, theirs] = open_socket_pair(SOCK_STREAM);
    link_ = std::move(ours);
    server_.emplace(command, std::vector<std::string>(), theirs, &theirs);
  }

  /// The protocol ends a server by closing its input, so that it can clean up.
  ~StdioTransport() override {
    link_.close();
    server_->has_ended(/*within_seconds=*/2);
  }

  Json exchange(const Json& message, const std::stop_token& stop) override {
    write(message, stop);
    while (message.contains("id")) {
      Json reply = message_in(next_line(stop));
      if (is_response_to(message, reply)) return reply;
      if (reply.contains("id") && reply.contains("method")) write(answer_to(reply), stop);
    }
    return nullptr;
  }

 private:
  static Json answer_to(const Json& request) {
    Json answer = {{"jsonrpc", "2.0"}, {"id", request["id"]}};
    if (request["method"] == "ping") {
      answer["result"] = Json::object();
    } else {
      answer["error"] = {{"code", -32601}, {"message", "Method not found"}};
    }
    return answer;
  }

  void write(const Json& message, const std::stop_token& stop) {
    const std::string line = dump_json(message) + '\n';
    for (std::string_view rest = line; !rest.empty();) {
      const auto sent = send(link_.number(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent < 0 && errno != EAGAIN) refuse_end();
      rest.remove_prefix(std::max<ssize_t>(sent, 0));
      if (!rest.empty()) await(POLLOUT, stop);
    }
  }

  std::string next_line(const std::stop_token& stop) {
    std::size_t searched = 0;
    while (unread_.find('\n', searched) == std::string::npos) {
      searched = unread_.size();
      if (link_.number() < 0) refuse_end();
      if (searched > most_line_bytes)
        fail(ErrorCode::capacity, "its message is over {} MiB", most_line_bytes >> 20);
      if (await(POLLIN, stop)) read_some(link_, unread_);
    }
    std::string line = unread_.substr(0, unread_.find('\n', searched));
    unread_.erase(0, line.size() + 1);
    return line;
  }

  bool await(short event, const std::stop_token& stop) {
    throw_if_stopped(stop);
    server_->read_output();
    pollfd wanted{.fd = link_.number(), .events = event, .revents = 0};
    return poll(&wanted, 1, 20) > 0;
  }

  [[noreturn]] void refuse_end() {
    server_->has_ended(/*within_seconds=*/1);
    fail(ErrorCode::system, "its command has ended. It wrote: {}", server_->last_errors());
  }

  Descriptor link_;
  std::optional<ShellCommand> server_;
  std::string unread_;
};

}  // namespace

std::unique_ptr<McpTransport> open_mcp_address(const std::string& url, const std::string& key) {
  return std::make_unique<HttpTransport>(url, key);
}

std::unique_ptr<McpTransport> open_mcp_command(const std::string& command) {
  return std::make_unique<StdioTransport>(command);
}

}  // namespace rollmark
