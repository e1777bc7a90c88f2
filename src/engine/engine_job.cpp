#include "engine/engine_job.h"

#include "core/fail.h"

namespace rollmark {

void JobLimits::check_cache_room(std::size_t tokens) const {
  if (std::cmp_less_equal(tokens, cache_tokens)) return;
  fail(ErrorCode::capacity,
       "The sequence needs more than the {} tokens that the cache holds. Raise --kv-memory.",
       cache_tokens);
}

void EngineJob::notice_cancellation() {
  if (!stop_.stop_requested() || is_over()) return;
  fail_with(std::make_exception_ptr(Error(ErrorCode::cancelled, "interrupted")));
}

void EngineJob::fail_with(std::exception_ptr cause) {
  if (!failure) failure = std::move(cause);
}

}  // namespace rollmark
