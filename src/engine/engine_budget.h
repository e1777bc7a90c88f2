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

/// What to try after `batch` did not fit. Nothing if there is no smaller budget. A pass that fails
/// leaves the cache enough for one sequence of `max_context`.
std::optional<EngineBudget> budget_after(const DeviceFull& full, const Batch& batch,
                                         EngineBudget budget, int max_context);

}  // namespace rollmark
