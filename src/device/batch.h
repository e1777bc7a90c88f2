// One pass through a model, in plain numbers: all that the scheduler tells a device.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rollmark/sequence.h"

namespace rollmark {

/// Tokens in a page of the cache. Position p lies in page p / 16 of its sequence, at slot p % 16.
inline constexpr int page_tokens = 16;

using PageId = std::int32_t;

constexpr int divide_up(int count, int size) { return (count + size - 1) / size; }
constexpr int round_up(int count, int size) { return divide_up(count, size) * size; }

struct BatchRow {
  Token token = 0;
  int position = 0;
  /// The pages of the row's sequence, up to its position at least.
  std::span<const PageId> pages;
  /// False if the cache has this token already, and the row runs only for its output.
  bool store = true;
};

struct PageCopy {
  PageId from;
  PageId to;
};

struct Batch {
  /// Made in order, before any row is stored.
  std::vector<PageCopy> copies;
  /// All rows are stored before any attends, so a row may attend to others of its batch.
  std::vector<BatchRow> rows;
  /// The rows whose output is read.
  std::vector<int> outputs;
  /// One more than the highest page id in use.
  int page_count = 0;
  /// The most pages that will ever be in use.
  int page_limit = 0;
};

}  // namespace rollmark
