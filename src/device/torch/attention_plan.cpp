#include "device/torch/attention_plan.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace rollmark::libtorch {
namespace {

constexpr int entry_words = sizeof(Entry) / sizeof(std::int32_t);
/// A shorter shared stretch is read again by each branch, which costs less than a further part.
constexpr int least_shared_pages = 4;

/// A small batch needs short stretches to keep a card busy. But a row's parts are merged in turn,
/// so long sequences get longer ones.
int stretch_for(const Batch& batch) {
  constexpr int few_rows = 64;
  constexpr int shortest = 128;
  constexpr int longest = 512;
  if (batch.row_count() > few_rows) return longest;
  unsigned last = 0;
  for (const Span& span : batch.spans) last = std::max<unsigned>(last, span.position);
  return std::clamp(static_cast<int>(std::bit_ceil(last / 16)), shortest, longest);
}

struct Reader {
  /// Up to that of its last token.
  std::span<const PageId> pages;
  int position;
  int first_row;
  int rows;
};

/// Sequences form a tree, so two that have one page in common share all before it.
std::size_t shared_pages(const Reader& one, const Reader& other) {
  const auto pages = one.pages.first(std::min(one.pages.size(), other.pages.size()));
  const auto is_shared = [&](const PageId& page) {
    return page == other.pages[&page - pages.data()];
  };
  return std::ranges::partition_point(pages, is_shared) - pages.begin();
}

bool comes_before(const Reader& one, const Reader& other) {
  if (one.pages.front() != other.pages.front()) return one.pages.front() < other.pages.front();
  const std::size_t shared = shared_pages(one, other);
  if (shared == one.pages.size() || shared == other.pages.size())
    return one.pages.size() < other.pages.size();
  return one.pages[shared] < other.pages[shared];
}

template <typename Item>
void append_words(const std::vector<Item>& items, std::vector<std::int32_t>& words) {
  const std::size_t start = words.size();
  words.resize(start + items.size() * sizeof(Item) / sizeof(std::int32_t));
  if (!items.empty()) std::memcpy(&words[start], items.data(), items.size() * sizeof(Item));
}

class Planner {
 public:
  explicit Planner(const AttentionLayout& layout)
      : layout_(layout),
        window_(layout.window > 0 ? layout.window : std::numeric_limits<int>::max()),
        part_counts_(layout.rows) {}

  AttentionPlan plan(const Batch& batch) && {
    stretch_ = stretch_for(batch);
    std::vector<Reader> short_ones;
    int row = 0;
    for (const Span& span : batch.spans) {
      const int rows = static_cast<int>(span.tokens.size());
      const int pages = divide_up(span.position + rows, page_tokens);
      const Reader reader{span.pages.first(pages), span.position, row, rows};
      row += rows;
      // One that fills a tile by itself gains nothing from sharing.
      if (rows * layout_.group >= layout_.heights[1]) {
        add_pages({&reader, 1}, 0, pages);
      } else {
        short_ones.push_back(reader);
      }
    }
    std::ranges::sort(short_ones, comes_before);
    if (!short_ones.empty()) add_subtree(short_ones, 0);
    write_words();
    return std::move(plan_);
  }

 private:
  int first_seen(int position) const { return std::max(position - window_ + 1, 0); }

  /// The readers are in order, and their pages before `first_page` are planned.
  void add_subtree(std::span<const Reader> readers, int first_page) {
    const int shared = static_cast<int>(shared_pages(readers.front(), readers.back()));
    if (readers.size() == 1) return add_pages(readers, first_page, shared);
    if (shared - first_page >= least_shared_pages) {
      add_pages(readers, first_page, shared);
      first_page = shared;
    }
    while (!readers.empty()) {
      const std::span<const PageId> pages = readers.front().pages;
      const auto goes_along = [&](const Reader& one) { return one.pages[shared] == pages[shared]; };
      const std::size_t count =
          std::ssize(pages) == shared
              ? 1
              : std::ranges::find_if_not(readers, goes_along) - readers.begin();
      add_subtree(readers.first(count), first_page);
      readers = readers.subspan(count);
    }
  }

  /// Stretches end at fixed positions, so a row's sums change little with the rest of its batch.
  void add_pages(std::span<const Reader> readers, int first_page, int end_page) {
    int rows = 0;
    int lowest = end_page * page_tokens;
    for (const Reader& reader : readers) {
      rows += reader.rows;
      lowest = std::min(lowest, first_seen(reader.position));
    }
    first_page = std::max(first_page, lowest / page_tokens);
    const int pages = static_cast<int>(pages_.size()) - first_page;
    const auto table = readers.front().pages.subspan(first_page, end_page - first_page);
    pages_.insert(pages_.end(), table.begin(), table.end());

    // For many rows, more parts would only cost memory.
    const int length = stretch_ * divide_up(rows, 128);
    for (int start = first_page * page_tokens; start < end_page * page_tokens;) {
      const int end = std::min(round_up(start + 1, length), end_page * page_tokens);
      add_stretch(readers, pages, start, end);
      start = end;
    }
  }

  void add_stretch(std::span<const Reader> readers, int pages, int first_key, int end_key) {
    const std::size_t first = entries_.size();
    for (const Reader& reader : readers) {
      for (int i = std::max(first_key - reader.position, 0); i < reader.rows; ++i) {
        if (first_seen(reader.position + i) >= end_key) break;
        const int row = reader.first_row + i;
        entries_.push_back({row, reader.position + i, part_counts_[row]++});
      }
    }
    const std::span<const Entry> entries = std::span(entries_).subspan(first);
    const int vectors = static_cast<int>(entries.size()) * layout_.group;
    const int kind = vectors <= layout_.heights[0] ? 0 : 1;
    for (int start = 0; start < vectors; start += layout_.heights[kind]) {
      const int end = std::min(start + layout_.heights[kind], vectors);
      const auto own = entries.first(divide_up(end, layout_.group)).subspan(start / layout_.group);
      const auto [lowest, highest] = std::ranges::minmax(own, {}, &Entry::position);
      plan_.tiles[kind].push_back({.entries = static_cast<int>(first) * entry_words,
                                   .first_vector = start,
                                   .end_vector = end,
                                   .pages = pages,
                                   .first_key = std::max(first_key, first_seen(lowest.position)),
                                   .end_key = std::min(end_key, highest.position + 1)});
    }
  }

  /// Until now, an entry's target has been its number among those of its row.
  std::vector<std::int32_t> place_parts() {
    std::vector<std::int32_t> bounds{layout_.rows};
    for (const int count : part_counts_) bounds.push_back(bounds.back() + (count > 1 ? count : 0));
    for (Entry& entry : entries_)
      entry.target = part_counts_[entry.row] > 1 ? bounds[entry.row] + entry.target : entry.row;
    plan_.parts = bounds.back() - layout_.rows;
    plan_.most_parts_of_a_row = std::ranges::max(part_counts_);
    return bounds;
  }

  void write_words() {
    std::vector<std::int32_t>& words = plan_.words;
    words.resize(AttentionPlan::header_words);
    append_words(place_parts(), words);
    const int entries = static_cast<int>(words.size());
    append_words(entries_, words);
    const int pages = static_cast<int>(words.size());
    append_words(pages_, words);
    for (std::size_t kind = 0; kind < plan_.tiles.size(); ++kind) {
      std::vector<Tile>& tiles = plan_.tiles[kind];
      std::ranges::sort(tiles, {}, [](const Tile& tile) { return tile.first_key - tile.end_key; });
      for (Tile& tile : tiles) {
        tile.entries += entries;
        tile.pages += pages;
      }
      words[2 * kind] = static_cast<int>(tiles.size());
      words[2 * kind + 1] = static_cast<int>(words.size());
      append_words(tiles, words);
    }
  }

  AttentionLayout layout_;
  int window_;
  int stretch_ = 0;
  std::vector<int> part_counts_;
  std::vector<Entry> entries_;
  std::vector<PageId> pages_;
  AttentionPlan plan_;
};

}  // namespace

AttentionPlan plan_attention(const Batch& batch, const AttentionLayout& layout) {
  return Planner(layout).plan(batch);
}

}  // namespace rollmark::libtorch
