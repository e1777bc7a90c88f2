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

/// Consecutive tokens of one sequence.
struct Span {
  std::span<const Token> tokens;
  /// That of the first token.
  int position = 0;
  /// The sequence's page table, up to the last token at least.
  std::span<const PageId> pages{};
  /// False if the cache has these tokens already, and they run only for their outputs.
  bool store = true;
  /// Where the second text of a pair starts, or 0.
  int second_text = 0;
  /// Whether the sequence has outgrown LongRoPE's first context.
  bool is_long = false;
};

/// One token of a span, as the kernels take it.
struct BatchRow {
  Token token = 0;
  int position = 0;
  std::span<const PageId> pages;
  bool store = true;
  bool is_in_second_text = false;
  bool is_long = false;
};

struct PageCopy {
  PageId from;
  PageId to;
};

/// Names the memory of one sequence's recurrent state, in all layers.
using StateId = std::int32_t;
/// That of a sequence with no tokens.
inline constexpr StateId empty_state = -1;

/// Consecutive rows of one sequence, which take its recurrent state from one place to another.
struct StateRun {
  int first_row;
  int rows;
  /// That of the first row.
  int position;
  StateId from;
  /// It may be `from`.
  StateId to;
};

struct Batch {
  /// Made in order, before any row is stored.
  std::vector<PageCopy> copies;
  /// All are stored before any attends, so a span may attend to others of its batch.
  std::vector<Span> spans;
  /// The rows whose output is read.
  std::vector<int> outputs;
  /// One more than the highest page id in use.
  int page_count = 0;
  /// The most pages that will ever be in use.
  int page_limit = 0;
  /// For a model with recurrent layers, they cover the rows. Each sees what those before it wrote.
  std::vector<StateRun> state_runs{};
  /// As for pages.
  int state_count = 0;
  int state_limit = 0;

  int row_count() const {
    std::size_t count = 0;
    for (const Span& span : spans) count += span.tokens.size();
    return static_cast<int>(count);
  }

  /// The spans' tokens, end to end.
  std::vector<BatchRow> rows() const {
    std::vector<BatchRow> all;
    all.reserve(row_count());
    for (const Span& span : spans) {
      for (int i = 0; i < std::ssize(span.tokens); ++i) {
        const int position = span.position + i;
        const bool is_second = span.second_text > 0 && position >= span.second_text;
        all.push_back({span.tokens[i], position, span.pages, span.store, is_second, span.is_long});
      }
    }
    return all;
  }
};

}  // namespace rollmark
