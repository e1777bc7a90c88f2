#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace rollmark::server {

/// Gives each connection a thread at once, since one that is kept alive holds its thread. Threads
/// are used again. Destroying it waits for all connections.
class ConnectionThreads {
 public:
  explicit ConnectionThreads(std::size_t most) : most_(most) {}

  /// False if there is no thread to be had.
  bool start(std::function<void()> connection);

 private:
  void serve(const std::stop_token& closing);

  std::size_t most_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<std::function<void()>> waiting_;
  /// Those that wait, and those that are being served.
  std::size_t open_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace rollmark::server
