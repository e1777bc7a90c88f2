#pragma once

#include <optional>

#include "device/device.h"

namespace rollmark {

/// How much of its device an engine may use.
struct EngineBudget {
  int batch_tokens;
  int cache_pages;

  bool operator==(const EngineBudget&) const = default;
};

struct CacheRequest {
  /// `--kv-memory`, where 0 leaves it to the device.
  std::uint64_t bytes;
  std::size_t page_bytes;
  /// Of one recurrent state, or 0.
  std::size_t state_bytes = 0;
  int max_context;
  /// Otherwise the model only serves rewards.
  bool is_policy;
};

/// `free_bytes` is unset for the host's memory. Throws if not even one page was asked for.
int cache_pages(const CacheRequest& request, std::optional<std::uint64_t> free_bytes);

/// Recurrent states get as much memory as the pages, and there is at least one.
int cache_states(const CacheRequest& request, int pages);

/// What to try after `batch` did not fit. Nothing if there is no smaller budget. A pass that fails
/// leaves the cache enough for one sequence of `max_context`.
std::optional<EngineBudget> budget_after(const DeviceFull& full, const Batch& batch,
                                         EngineBudget budget, int max_context);

}  // namespace rollmark
