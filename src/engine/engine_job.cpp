#include "engine/engine_job.h"

#include <utility>

#include "base/fail.h"

namespace rollmark {

void EngineJob::check_in(std::int64_t cache_tokens) {
  if (is_over()) return;
  try {
    throw_if_stopped(stop_);
    if (std::ssize(tokens) <= cache_tokens) return;
    fail(ErrorCode::capacity,
         "The sequence needs more than the {} tokens that the cache holds. Raise --kv-memory, or "
         "free some of the device's memory.",
         cache_tokens);
  } catch (const Error&) {
    fail_with(std::current_exception());
  }
}

void EngineJob::restart() {
  path = {};
  recurrent = {};
  reads_done -= std::exchange(reads_under_way, 0);
}

void EngineJob::fail_with(std::exception_ptr cause) {
  if (!std::exchange(has_failed_, true)) failure = std::move(cause);
}

}  // namespace rollmark
