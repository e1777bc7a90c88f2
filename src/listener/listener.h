#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "listener/exchange.h"
#include "rollmark/config.h"

namespace rollmark::server {

/// In a route's path, it stands for any session's.
inline constexpr std::string_view session_prefix = "/sessions/:id";

/// An HTTP server with the limits and the access rules of docs/serve.md.
class Listener {
 public:
  struct Setup {
    ServeOptions options;
    /// Empty: none is asked for, and web pages are refused.
    std::string token;
    std::map<std::string, Route> routes;
    std::function<void(const std::string&)> note = [](const std::string&) {};
    /// The route is one of `routes`, or "other".
    std::function<void(const std::string& route, int status, double seconds)> on_reply{};
  };

  /// Takes its port. Once `draining` is stopped, it takes no new request.
  Listener(Setup setup, const std::stop_token& draining);
  ~Listener();

  const std::string& address() const { return address_; }
  /// Returns when it has drained.
  void listen();

 private:
  class HttpServer;

  std::unique_ptr<HttpServer> server_;
  std::string address_;
};

}  // namespace rollmark::server
