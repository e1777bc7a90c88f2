#pragma once

#include <functional>
#include <stop_token>

namespace rollmark {

/// A source of its own, which also stops when `outer` does.
class InnerStop : public std::stop_source {
 public:
  explicit InnerStop(const std::stop_token& outer) : forward_(outer, [this] { request_stop(); }) {}

 private:
  std::stop_callback<std::function<void()>> forward_;
};

/// Calls `work` for each index below `count`, in order of starting, on up to `threads` threads.
/// The first exception requests `stop`, and is rethrown once all threads have ended.
void for_each_index(std::size_t count, std::size_t threads, std::stop_source& stop,
                    const std::function<void(std::size_t)>& work);

}  // namespace rollmark
