#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "base/json.h"
#include "remote/http.h"
#include "remote/retrying.h"

namespace rollmark {

/// One route of a server that takes and gives JSON. Only for requests that are safe to repeat.
/// While the server is down, each request fails by itself: a ServerPool ends the job. Thread-safe.
class JsonServer {
 public:
  struct Options {
    std::string url;
    ServerKey key;
    int concurrency;
    double timeout_seconds;
    int retries;
    Correction correct{};
  };

  explicit JsonServer(Options options);
  ~JsonServer();

  /// Returns at once. The future gives the text of a JSON object, or throws.
  std::future<std::string> post(const Json& body, std::stop_token stop);

 private:
  using Clock = std::chrono::steady_clock;
  using Task = std::packaged_task<std::string(HttpConnection&, const std::stop_token&)>;

  void serve(const std::stop_token& closing);
  std::string exchange(HttpConnection& connection, const HttpRequest& request,
                       const std::stop_token& stop);
  bool is_good(HttpReply& reply) const;
  void note_failure(const HttpReply& reply);
  void wait_while_down(HttpConnection& connection, const HttpRequest& request,
                       const std::stop_token& stop);
  void wait_until(Clock::time_point time, const std::stop_token& stop);
  std::string describe(const HttpReply& reply) const;

  Options options_;

  std::mutex mutex_;
  std::condition_variable_any has_mail_;
  std::deque<Task> inbox_;
  /// The server asked for no request before this.
  Clock::time_point paused_until_;
  /// Requests in a row that failed on every try.
  int failures_ = 0;
  std::string last_failure_;
  bool has_answered_ = false;
  /// Sent again to tell a server that is down from a run of requests that it cannot handle.
  std::optional<HttpRequest> last_good_;
  Clock::time_point next_probe_;
  /// Until then, requests wait for a server that is down.
  Clock::time_point end_of_patience_;

  /// Last, so that they end before the members above.
  std::vector<std::jthread> threads_;
};

}  // namespace rollmark
