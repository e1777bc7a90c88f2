#pragma once

#include <functional>
#include <stop_token>
#include <thread>

namespace rollmark {

/// Requests a stop when its time is up, or when `outer` is stopped.
class Deadline {
 public:
  Deadline(double seconds, const std::stop_token& outer);

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> forward_;
  std::jthread timer_;
};

}  // namespace rollmark
