#include "engine/engine_budget.h"

#include <algorithm>

#include "base/fail.h"
#include "base/machine.h"

namespace rollmark {
namespace {

/// The rest of a GPU is for the passes, for other models and for a trainer.
std::uint64_t share_of_gpu(const CacheRequest& request, std::uint64_t free) {
  const std::uint64_t context = request.page_bytes * divide_up(request.max_context, page_tokens);
  const std::uint64_t share =
      request.is_policy ? free / 2 : std::clamp(context, free / 8, free / 2);
  return std::max<std::uint64_t>(share, request.page_bytes);
}

}  // namespace

int cache_pages(const CacheRequest& request, std::optional<std::uint64_t> free_bytes) {
  std::uint64_t bytes = request.bytes;
  if (bytes == 0) bytes = free_bytes ? share_of_gpu(request, *free_bytes) : memory_allowed() / 4;
  if (bytes < request.page_bytes) {
    fail(ErrorCode::usage, "--kv-memory is {} bytes, but one page of {} tokens takes {}. Raise it.",
         bytes, page_tokens, request.page_bytes);
  }
  if (request.state_bytes > 0) bytes = std::max<std::uint64_t>(bytes / 2, request.page_bytes);
  return static_cast<int>(std::min<std::uint64_t>(bytes / request.page_bytes, 1 << 26));
}

int cache_states(const CacheRequest& request, int pages) {
  if (request.state_bytes == 0) return 0;
  const std::uint64_t count = pages * request.page_bytes / request.state_bytes;
  return static_cast<int>(std::clamp<std::uint64_t>(count, 1, 1 << 20));
}

std::optional<EngineBudget> budget_after(const DeviceFull& full, const Batch& batch,
                                         EngineBudget budget, int max_context) {
  const auto less_a_quarter = [](int pages) { return pages - divide_up(pages, 4); };
  if (full.cache_pages) {
    budget.cache_pages = less_a_quarter(*full.cache_pages);
    return budget.cache_pages > 0 ? std::optional(budget) : std::nullopt;
  }
  const int rows = batch.row_count();
  EngineBudget smaller{.batch_tokens = std::max(rows / 2, 1), .cache_pages = budget.cache_pages};
  // If so few rows do not fit, it is the cache that has taken their place.
  constexpr int few_rows = 64;
  if (rows <= few_rows) {
    const int least = divide_up(max_context, page_tokens);
    smaller.cache_pages =
        std::min(std::max(less_a_quarter(batch.page_count), least), budget.cache_pages);
  }
  return smaller != budget ? std::optional(smaller) : std::nullopt;
}

}  // namespace rollmark
