#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

namespace rollmark {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;
  /// Empty for a GET.
  std::string body;
  /// 0: none.
  double timeout_seconds;
};

struct HttpReply {
  /// 0 if no whole reply came. The body then says why.
  int status = 0;
  std::string body;
  /// From `Retry-After`, or 0.
  double retry_seconds = 0;
  bool timed_out = false;
};

/// Keeps its connection open between requests, and follows no redirect. For one thread at a time.
class HttpConnection {
 public:
  HttpConnection();

  /// Throws only if it is stopped.
  HttpReply send(const HttpRequest& request, const std::stop_token& stop);

 private:
  /// Unlike a plain transfer, one in a pool can be woken to stop.
  std::unique_ptr<void, void (*)(void*)> pool_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

/// The path of an http or https address. Throws for any other, and for one that holds a password
/// or a query, since an address is shown in messages and stored with a run.
std::string url_path(const std::string& url);

/// The key in an environment variable, fit for a header. Empty if it is unset and not required.
std::string key_from_environment(const std::string& variable, bool is_required);

}  // namespace rollmark
