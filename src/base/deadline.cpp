#include "base/deadline.h"

#include <condition_variable>
#include <mutex>

namespace rollmark {
namespace {

void stop_after(const std::stop_token& finished, double seconds, const std::stop_source& source) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, finished, std::chrono::duration<double>(seconds),
                                         [] { return false; });
  if (!finished.stop_requested()) source.request_stop();
}

}  // namespace

Deadline::Deadline(double seconds, const std::stop_token& outer)
    : forward_(outer, [this] { source_.request_stop(); }), timer_(stop_after, seconds, source_) {}

}  // namespace rollmark
