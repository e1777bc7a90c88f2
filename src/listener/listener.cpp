#include "listener/listener.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/json.h"
#include "base/strings.h"
#include "listener/connection_threads.h"
#include "listener/departures.h"
#include "listener/paced_server.h"

namespace rollmark::server {
namespace {

using Clock = std::chrono::steady_clock;
using httplib::Request;
using httplib::Response;

constexpr std::size_t most_connections = 4096;
/// The bodies under way may add up to this, or to four of the largest.
constexpr std::int64_t least_body_allowance = 256 << 20;
/// Longer than clients keep an idle connection, so that they are the ones to close it.
constexpr int keep_alive_seconds = 75;
constexpr int client_left = 499;
constexpr std::size_t longest_session_id = 200;

class Connections final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> connection) override {
    return threads_->start(std::move(connection));
  }
  void shutdown() override { threads_.reset(); }

 private:
  std::optional<ConnectionThreads> threads_{most_connections};
};

int status_of(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->status();
  if (is_cancellation(error)) return client_left;
  if (dynamic_cast<const ServersDown*>(&error) != nullptr) return 503;
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours == nullptr) return 500;
  return ours->code() == ErrorCode::system || ours->code() == ErrorCode::model ? 500 : 400;
}

/// In time that does not depend on where they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

/// The path as the routes are listed, and the id of the session that it names, if any.
std::pair<std::string, std::string> route_of(std::string_view path) {
  std::string_view rest = path;
  if (!consume(rest, "/sessions/")) return {std::string(path), ""};
  const std::string_view id = rest.substr(0, rest.find('/'));
  return {std::string(session_prefix).append(rest.substr(id.size())), std::string(id)};
}

bool speaks_as_openai(const std::string& path) {
  const auto starts = [&path](const char* start) { return path.starts_with(start); };
  return std::ranges::any_of(
      std::array{"/v1/chat/", "/v1/completions", "/v1/models", "/v1/responses", "/sessions/"},
      starts);
}

Json openai_error(const std::exception& error) {
  const int status = status_of(error);
  const auto* refusal = dynamic_cast<const Refusal*>(&error);
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  const char* type = status == 429 ? "rate_limit_error" : "invalid_request_error";
  return {{"error",
           {{"message", error.what()},
            {"type", status >= 500 ? "server_error" : type},
            {"param", or_null(refusal != nullptr ? refusal->field : "")},
            {"code", or_null(refusal != nullptr ? refusal->code : "")}}}};
}

void write_error(const std::exception& error, const Request& request, Response& response) {
  const int status = response.status = status_of(error);
  if (status == 401) response.set_header("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) response.set_header("Retry-After", "1");
  const Json plain = {{"error", {{"message", error.what()}, {"code", status}}}};
  response.set_content(dump_json(speaks_as_openai(request.path) ? openai_error(error) : plain),
                       "application/json");
}

}  // namespace

class Listener::HttpServer {
 public:
  HttpServer(Setup setup, std::stop_token draining)
      : options_(std::move(setup.options)),
        token_(std::move(setup.token)),
        note_(std::move(setup.note)),
        on_reply_(std::move(setup.on_reply)),
        draining_(std::move(draining)),
        bodies_(std::max(4 * static_cast<std::int64_t>(options_.max_body), least_body_allowance)),
        by_path_(std::move(setup.routes)) {
    set_up_connections();
    set_up_handlers();
  }

  /// Returns its address.
  std::string bind() {
    int port = options_.port;
    if (port == 0) port = http_.bind_to_any_port(options_.host);
    if (port < 0 || (options_.port != 0 && !http_.bind_to_port(options_.host, port))) {
      fail(ErrorCode::usage,
           "Cannot listen on {}, port {}: it is in use, or not this machine's. Give another --port "
           "or --host.",
           options_.host, options_.port);
    }
    const bool is_long = options_.host.find(':') != std::string::npos;
    return fmt::format(fmt::runtime(is_long ? "http://[{}]:{}" : "http://{}:{}"), options_.host,
                       port);
  }

  void listen() {
    const std::jthread closer([this](const std::stop_token& has_ended) {
      while (!has_ended.stop_requested() && !(draining_.stop_requested() && http_.is_running()))
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      http_.stop();
    });
    if (!http_.listen_after_bind()) fail(ErrorCode::system, "Cannot accept connections any more.");
  }

 private:
  void set_up_connections() {
    http_.new_task_queue = [] { return new Connections; };
    // The library's default would let a second server share the port unnoticed.
    http_.set_socket_options([](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    });
    http_.set_tcp_nodelay(true);
    http_.set_keep_alive_max_count(SIZE_MAX);
    http_.set_keep_alive_timeout(keep_alive_seconds);
    http_.set_payload_max_length(options_.max_body);
  }

  void set_up_handlers() {
    using Outcome = httplib::Server::HandlerResponse;
    http_.set_expect_100_continue_handler([this](const Request& request, Response& response) {
      return guarded(request, response, [&] { check(request); }) ? 100 : response.status;
    });
    http_.set_pre_routing_handler([this](const Request& request, Response& response) {
      const bool passes = guarded(request, response, [&] { check(request); });
      return passes ? Outcome::Unhandled : Outcome::Handled;
    });
    for (const auto& [path, route] : by_path_) {
      const auto get = [this, &route](const Request& request, Response& response) {
        guarded(request, response, [&] { answer(route, request, nullptr, response); });
      };
      const auto post = [this, &route](const Request& request, Response& response,
                                       const httplib::ContentReader& reader) {
        guarded(request, response, [&] { answer(route, request, &reader, response); });
      };
      route.is_post ? http_.Post(path, post) : http_.Get(path, get);
    }
    http_.set_error_handler([this](const Request& request, Response& response) {
      if (!response.body.empty()) return Outcome::Unhandled;
      const std::string cause = response.status == 413 ? too_large() : "Not a valid request.";
      write_error(Refusal(response.status, cause), request, response);
      return Outcome::Handled;
    });
    http_.set_post_routing_handler([this](const Request& request, Response& response) {
      const std::chrono::duration<double> time = Clock::now() - request.start_time_;
      const std::string route = route_of(request.path).first;
      if (on_reply_)
        on_reply_(by_path_.contains(route) ? route : "other", response.status, time.count());
    });
  }

  /// False if `work` threw. The response is then its error.
  bool guarded(const Request& request, Response& response, const std::function<void()>& work) {
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      write_error(error, request, response);
      if (response.status >= 500 && !draining_.stop_requested()) note_failure(error.what());
      return false;
    }
  }

  /// A trainer may show only the status. One line now and then is enough to find the cause.
  void note_failure(const std::string& message) {
    Clock::time_point last = last_note_;
    if (Clock::now() - last < std::chrono::seconds(10)) return;
    if (last_note_.compare_exchange_strong(last, Clock::now()))
      note_("A request failed: " + dump_json(excerpt(message, 500)));
  }

  /// All that can be refused before the body is read.
  void check(const Request& request) const {
    refuse_if_draining();
    if (request.path != "/health") check_sender(request);
    const auto [path, session] = route_of(request.path);
    const auto route = by_path_.find(path);
    if (route == by_path_.end()) throw Refusal(404, "There is no such route. See /openapi.json.");
    if (path.starts_with(session_prefix) &&
        (session.empty() || session.size() > longest_session_id))
      throw Refusal(400, fmt::format("A session's id has 1 to {} bytes.", longest_session_id));
    const bool is_post = route->second.is_post;
    if (is_post ? request.method != "POST" : request.method != "GET" && request.method != "HEAD")
      throw Refusal(405, is_post ? "This route takes POST." : "This route takes GET.");
    if (request.get_header_value_u64("Content-Length") > options_.max_body)
      throw Refusal(413, too_large());
    if (request.is_multipart_form_data() || request.has_header("Content-Encoding"))
      throw Refusal(415, "Send the body as plain JSON.");
  }

  void check_sender(const Request& request) const {
    if (token_.empty()) {
      // Otherwise any page in a browser on this machine could use the server and its tools.
      if (request.has_header("Origin")) throw Refusal(403, "A web page's request needs a token.");
      return;
    }
    const std::string given = request.get_header_value("Authorization");
    const std::string basic = httplib::make_basic_authentication_header("rollmark", token_).second;
    if (!is_same_secret(given, "Bearer " + token_) && !is_same_secret(given, basic))
      throw Refusal(401, "The token is missing or wrong. Send it as a bearer token.");
  }

  void answer(const Route& route, const Request& request, const httplib::ContentReader* reader,
              Response& response) {
    Allowance::Share bytes(bodies_);
    std::string body = reader == nullptr ? "" : read_body(*reader, bytes);
    const Departures::Watch watch(departures_, request.is_connection_closed);
    Answer reply = route.answer({std::move(body), request.get_param_value("shape"),
                                 request.get_param_value("end"), route_of(request.path).second,
                                 bytes, watch.token()});
    if (!reply.events) {
      response.set_content(std::move(reply.body), reply.type);
      return;
    }
    response.set_header("Cache-Control", "no-cache");
    response.set_chunked_content_provider(
        "text/event-stream",
        [this, events = std::move(reply.events), has_left = request.is_connection_closed](
            std::size_t, httplib::DataSink& sink) {
          send_events(events, has_left, sink);
          return true;
        });
  }

  /// The status has been sent, so a failure becomes the last event.
  void send_events(const Answer::Events& events, std::function<bool()> has_left,
                   httplib::DataSink& sink) {
    const Departures::Watch watch(departures_, std::move(has_left));
    const auto send = [&sink](std::string_view data) {
      const std::string event = fmt::format("data: {}\n\n", data);
      return sink.write(event.data(), event.size());
    };
    try {
      events(
          [&send](std::string_view data) {
            if (!send(data)) throw Error(ErrorCode::cancelled, "the client has left");
          },
          watch.token());
      send("[DONE]");
    } catch (const std::exception& error) {
      send(dump_json(openai_error(error)));
    }
    sink.done();
  }

  std::string read_body(const httplib::ContentReader& reader, Allowance::Share& share) const {
    const bool is_whole = reader([&](const char* bytes, std::size_t size) {
      share.add_to_upload({bytes, size});
      return true;
    });
    if (!is_whole) refuse_if_draining();
    if (!is_whole) throw Refusal(400, "The body did not arrive whole.");
    std::optional<std::string> body = share.finish_upload();
    if (!body) throw too_many_bytes();
    return std::move(*body);
  }

  void refuse_if_draining() const {
    if (draining_.stop_requested()) throw Refusal(503, "The server is shutting down.");
  }

  std::string too_large() const {
    return fmt::format("The body is over {} bytes. Split it, or raise --max-body.",
                       options_.max_body);
  }

  ServeOptions options_;
  std::string token_;
  decltype(Setup::note) note_;
  decltype(Setup::on_reply) on_reply_;
  std::atomic<Clock::time_point> last_note_{Clock::now() - std::chrono::hours(1)};
  std::stop_token draining_;
  Allowance bodies_;
  std::map<std::string, Route> by_path_;
  Departures departures_;
  PacedServer http_{draining_};
};

Listener::Listener(Setup setup, const std::stop_token& draining)
    : server_(std::make_unique<HttpServer>(std::move(setup), draining)),
      address_(server_->bind()) {}

Listener::~Listener() = default;

void Listener::listen() { server_->listen(); }

}  // namespace rollmark::server
