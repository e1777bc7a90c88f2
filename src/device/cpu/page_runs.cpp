#include "device/cpu/page_runs.h"

#include <algorithm>
#include <limits>

namespace rollmark::cpu {
namespace {

int page_count(const BatchRow& row) { return row.position / page_tokens + 1; }

/// Where two rows part, given that they agree before page `from`.
int parting(const BatchRow& a, const BatchRow& b, int from) {
  const int end = std::min(page_count(a), page_count(b));
  if (a.pages.data() == b.pages.data()) return end;
  while (from < end && a.pages[from] == b.pages[from]) ++from;
  return from;
}

struct Lister {
  std::span<const BatchRow> rows;
  int window;
  std::vector<PageRun>& runs;

  /// Lists what rows `first` to `end` all share from page `from` on, and then each branch.
  void list(int first, int end, int from) const {
    int shared = page_count(rows[first]);
    int earliest = std::numeric_limits<int>::max();
    for (int row = first; row < end; ++row) {
      earliest = std::min(earliest, first_seen(rows[row], window) / page_tokens);
      if (row > first) shared = std::min(shared, parting(rows[row - 1], rows[row], from));
    }
    const int start = std::max(from, earliest);
    if (start < shared) runs.push_back({first, end - first, start, shared - start});
    if (end - first == 1) return;

    int branch = first;
    for (int row = first + 1; row <= end; ++row) {
      if (row < end && parting(rows[row - 1], rows[row], shared) > shared) continue;
      list(branch, row, shared);
      branch = row;
    }
  }
};

}  // namespace

void list_runs(std::span<const BatchRow> rows, int window, std::vector<PageRun>& runs) {
  runs.clear();
  Lister{rows, window, runs}.list(0, static_cast<int>(rows.size()), 0);
}

}  // namespace rollmark::cpu
