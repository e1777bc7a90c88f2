#pragma once

#include <span>
#include <vector>

#include "device/batch.h"

namespace rollmark::cpu {

/// Neighbouring rows, and a stretch of pages that they all have.
struct PageRun {
  int first_row;
  int rows;
  /// Counted within the rows' lists of pages.
  int first_page;
  int pages;
};

/// The first position that a row attends to. A `window` of 0 is unbounded.
constexpr int first_seen(const BatchRow& row, int window) {
  return window == 0 || row.position < window ? 0 : row.position - window + 1;
}

/// Covers each page that a row attends to once, with a row's runs in the order of its pages.
/// A run may also hold pages from before a row's window.
void list_runs(std::span<const BatchRow> rows, int window, std::vector<PageRun>& runs);

}  // namespace rollmark::cpu
