#include "device/torch/tiles.h"

#include <algorithm>
#include <unordered_map>

namespace rollmark::libtorch {
namespace {

struct Tile {
  int first_row = 0;
  int rows = 0;
  /// The column of each page.
  std::unordered_map<PageId, int> columns{};
};

std::span<const PageId> pages_seen(const BatchRow& row) {
  return row.pages.first(row.position / page_tokens + 1);
}

/// The pages that a tile lacks for the row. Sequences form a tree, so those come last.
std::span<const PageId> pages_lacked(const Tile& tile, const BatchRow& row) {
  const auto pages = pages_seen(row);
  const auto is_held = [&](PageId page) { return tile.columns.contains(page); };
  return {std::ranges::partition_point(pages, is_held), pages.end()};
}

std::vector<Tile> cut(std::span<const BatchRow> batch, int most_rows) {
  std::size_t most_pages = 0;
  for (const BatchRow& row : batch) most_pages = std::max(most_pages, 2 * pages_seen(row).size());

  std::vector<Tile> tiles(1);
  for (int index = 0; index < std::ssize(batch); ++index) {
    const BatchRow& row = batch[index];
    const std::size_t pages = tiles.back().columns.size() + pages_lacked(tiles.back(), row).size();
    if (tiles.back().rows == most_rows || pages > most_pages) tiles.push_back({.first_row = index});
    Tile& tile = tiles.back();
    for (const PageId page : pages_lacked(tile, row))
      tile.columns.emplace(page, static_cast<int>(tile.columns.size()));
    ++tile.rows;
  }
  return tiles;
}

Tiles sizes_of(const std::vector<Tile>& tiles) {
  Tiles sizes{.count = static_cast<int>(tiles.size())};
  for (const Tile& tile : tiles) {
    sizes.height = std::max(sizes.height, tile.rows);
    sizes.width = std::max(sizes.width, static_cast<int>(tile.columns.size()));
  }
  return sizes;
}

std::int64_t cost_of(const std::vector<Tile>& tiles) {
  constexpr int rows_worth_a_gather = 16;
  const Tiles sizes = sizes_of(tiles);
  return std::int64_t{sizes.count} * sizes.width * (sizes.height + rows_worth_a_gather);
}

/// Padding repeats the tile's last row, and one of its pages, which no row then sees there.
void add_tile(std::span<const BatchRow> batch, const Tile& tile, Tiles& all) {
  const std::size_t first_page = all.pages.size();
  all.pages.resize(first_page + all.width, batch[tile.first_row].pages.front());
  for (const auto& [page, column] : tile.columns) all.pages[first_page + column] = page;

  for (int place = 0; place < all.height; ++place) {
    if (place < tile.rows) all.places.push_back(std::ssize(all.rows));
    all.rows.push_back(tile.first_row + std::min(place, tile.rows - 1));
    const BatchRow& row = batch[all.rows.back()];
    const std::size_t first_distance = all.distances.size();
    all.distances.resize(first_distance + all.width, -1);
    int distance = row.position;
    for (const PageId page : pages_seen(row)) {
      all.distances[first_distance + tile.columns.at(page)] = distance;
      distance -= page_tokens;
    }
  }
}

}  // namespace

Tiles plan_tiles(std::span<const BatchRow> batch) {
  // Tall tiles suit prompts. But one prompt among many lone rows would have them all padded.
  const std::vector<Tile> tall = cut(batch, 64);
  const std::vector<Tile> low = cut(batch, 8);
  const std::vector<Tile>& tiles = cost_of(tall) <= cost_of(low) ? tall : low;
  Tiles all = sizes_of(tiles);
  for (const Tile& tile : tiles) add_tile(batch, tile, all);
  return all;
}

}  // namespace rollmark::libtorch
