// Tiles 0 to 3 hold sums, 4 and 5 take turns on the left side, 6 and 7 on the right.
#include "device/cpu/amx/amx_attention.h"

#include <algorithm>

#include "device/cpu/amx/tiles.h"

namespace rollmark::cpu::amx {
namespace {

static_assert(page_tokens == tile_side);

constexpr std::size_t pair_bytes = 4;

/// `pairs` is the depth of one multiplication.
void shape_tiles(int queries, int pairs) {
  Shapes shapes;
  for (int tile = 0; tile < 4; ++tile) shapes.set(tile, queries);
  for (const int tile : {4, 5}) shapes.set(tile, queries, pairs * static_cast<int>(pair_bytes));
  for (const int tile : {6, 7}) shapes.set(tile, pairs);
  shapes.apply();
}

/// Calls `work(first query, whether it is the first call)` for each tile's worth of queries.
template <typename Work>
void for_each_query_tile(int queries, int pairs, const Work& work) {
  for (int first = 0; first < queries; first += tile_side) {
    const int count = std::min(tile_side, queries - first);
    if (first == 0 || count < tile_side) shape_tiles(count, pairs);
    work(first, first == 0);
  }
}

/// Calls `work.operator()<Tile>()` for the first `count` tiles of sums.
template <typename Work>
[[gnu::always_inline]] inline void for_each_sum(std::size_t count, const Work& work) {
  work.template operator()<0>();
  if (count > 1) work.template operator()<1>();
  if (count > 2) work.template operator()<2>();
  if (count > 3) work.template operator()<3>();
}

/// One tile of queries by up to four pages.
void score_block(HeadPages keys, std::size_t steps, QueryRows queries, Rows scores, bool fetches) {
  for_each_sum(keys.size(), []<int Tile> { zero<Tile>(); });
  for (std::size_t step = 0; step < steps; ++step) {
    load<4>(queries.data + step * cache_line, queries.stride);
    for_each_sum(keys.size(), [&]<int Tile> {
      const std::byte* const* page = &keys[Tile];
      load<6 + Tile % 2>(*page + step * tile_bytes);
      multiply<Tile, 4, 6 + Tile % 2>();
      if (fetches) prefetch(page[pages_ahead] + step * tile_bytes, tile_bytes);
    });
  }
  for_each_sum(keys.size(), [&]<int Tile> {
    store<Tile>(scores.data + std::ptrdiff_t{Tile} * tile_side, scores.stride * sizeof(float));
  });
}

/// Up to four tiles of a value's numbers.
struct Columns {
  std::size_t first_tile;
  std::size_t tiles;
  /// The bytes from one pair of slots to the next.
  std::size_t stride;
};

/// One tile of queries by those columns of all pages.
void mix_block(HeadPages values, Columns columns, QueryRows weights, Rows sums, bool fetches) {
  const auto sums_at = [&](std::size_t tile) {
    return sums.data + (columns.first_tile + tile) * tile_side;
  };
  constexpr std::size_t half_tile = tile_bytes / 2;
  const std::size_t sums_stride = sums.stride * sizeof(float);
  for_each_sum(columns.tiles, [&]<int Tile> { load<Tile>(sums_at(Tile), sums_stride); });
  for (const std::byte* const& page : values) {
    load<4>(weights.data, weights.stride);
    for_each_sum(columns.tiles, [&]<int Tile> {
      const std::size_t tile = columns.first_tile + Tile;
      load<6 + Tile % 2>(page + tile * cache_line, columns.stride);
      multiply<Tile, 4, 6 + Tile % 2>();
      if (fetches) prefetch((&page)[pages_ahead] + tile * half_tile, half_tile);
    });
    weights.data += page_tokens / 2 * pair_bytes;
  }
  for_each_sum(columns.tiles, [&]<int Tile> { store<Tile>(sums_at(Tile), sums_stride); });
}

QueryRows from_row(QueryRows rows, int first) {
  rows.data += first * rows.stride;
  return rows;
}

}  // namespace

void score_pages(const KvShape& shape, HeadPages keys, QueryRows queries, Rows scores) {
  const std::size_t steps = shape.head_size / (2 * tile_side);
  for_each_query_tile(queries.count, tile_side, [&](int query, bool fetches) {
    for (std::size_t page = 0; page < keys.size(); page += 4) {
      const Rows block{scores.data + query * scores.stride + page * page_tokens, scores.stride};
      score_block(keys.subspan(page, std::min<std::size_t>(4, keys.size() - page)), steps,
                  from_row(queries, query), block, fetches);
    }
  });
}

void mix_pages(const KvShape& shape, HeadPages values, QueryRows weights, Rows sums) {
  const std::size_t tiles = shape.head_size / tile_side;
  for_each_query_tile(weights.count, page_tokens / 2, [&](int query, bool fetches) {
    for (std::size_t tile = 0; tile < tiles; tile += 4) {
      const Columns columns{tile, std::min<std::size_t>(4, tiles - tile), tiles * cache_line};
      mix_block(values, columns, from_row(weights, query),
                {sums.data + query * sums.stride, sums.stride}, fetches);
    }
  });
}

}  // namespace rollmark::cpu::amx
