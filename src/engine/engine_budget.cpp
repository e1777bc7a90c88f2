#include "engine/engine_budget.h"

#include <algorithm>

namespace rollmark {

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
