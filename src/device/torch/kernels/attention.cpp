#include "device/torch/kernels/attention.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace rollmark::libtorch {
namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();
constexpr std::int64_t tile_words = sizeof(Tile) / sizeof(std::int32_t);
constexpr std::int64_t entry_words = sizeof(Entry) / sizeof(std::int32_t);

std::string attend_name(TileKind kind, const Tensor& typed, std::int64_t head_size) {
  return (kind == TileKind::low ? "attend_low" : "attend_tall") + variant_for(typed, head_size);
}

int window_of(const AttentionLayout& layout) { return layout.window > 0 ? layout.window : 1 << 30; }

/// Counts from each `first`, `count` times. Past `end` it repeats the last, which keeps it valid.
Tensor padded_ranges(const Tensor& first, const Tensor& end, std::int64_t count) {
  return first.add(at::arange(count, first.options())).minimum(end.sub(1));
}

Tensor is_within(const Tensor& first, const Tensor& end, std::int64_t count) {
  return first.add(at::arange(count, first.options())).lt(end);
}

/// For some tiles, padded to one size. Shapes are tiles x kv_heads x vectors or keys x the rest.
void attend_padded(const Attend& op, const Tensor& words, const Tensor& tiles, int height,
                   int keys) {
  const auto field = tiles.split(1, 1);
  const int group = op.planned.layout.group;
  const std::int64_t query_heads = op.queries.size(1);
  const std::int64_t kv_heads = op.cache.size(1) / 2;
  const std::int64_t size = op.cache.size(3);
  const Tensor kv_head = at::arange(kv_heads, words.options()).unsqueeze(1);
  const auto rows_of = [size](const Tensor& tensor, const Tensor& places) {
    return tensor.view({-1, size}).index({places}).to(at::kFloat);
  };

  const Tensor vectors = padded_ranges(field[1], field[2], height);
  const Tensor entries = vectors.floor_divide(group).mul(entry_words).add(field[0]).unsqueeze(1);
  const Tensor heads = vectors.remainder(group).unsqueeze(1).add(kv_head.mul(group));
  const Tensor queries = rows_of(op.queries, words.take(entries).mul(query_heads).add(heads));

  const Tensor at = padded_ranges(field[4], field[5], keys);
  const Tensor pages = words.take(at.floor_divide(page_tokens).add(field[3])).unsqueeze(1);
  const Tensor slots = pages.mul(2 * kv_heads)
                           .add(kv_head)
                           .mul(page_tokens)
                           .add(at.remainder(page_tokens).unsqueeze(1));
  const Tensor distances = words.take(entries.add(1)).unsqueeze(3).sub(at.view({-1, 1, 1, keys}));
  const Tensor is_seen = is_within(field[4], field[5], keys)
                             .view({-1, 1, 1, keys})
                             .logical_and(distances.ge(0))
                             .logical_and(distances.lt(window_of(op.planned.layout)));
  const Tensor scores = queries.matmul(rows_of(op.cache, slots).mT()).mul_(op.form.scale);
  soft_cap(scores, op.form.cap);
  scores.masked_fill_(is_seen.logical_not(), minus_infinity);
  const Tensor result =
      scores.softmax(3).matmul(rows_of(op.cache, slots.add(kv_heads * page_tokens)));

  const Tensor places = words.take(entries.add(2)).mul(query_heads).add(heads);
  op.out.values.view({-1, size}).index_put_({places}, result.to(op.cache.scalar_type()));
  op.out.logs.view({-1}).index_put_({places}, scores.logsumexp(3).mul_(std::numbers::log2e));
}

/// Rows that share a prompt, a row whose keys are split, and a prompt's chunk, on scattered pages.
struct ExampleBatch {
  static constexpr int page_count = 64;

  explicit ExampleBatch(const AttentionLayout& layout) {
    const int chunk = layout.heights[1] / layout.group + 3;
    for (int sample = 0; sample < 6; ++sample) add({0, 1, 2, 3, 4, 5 + sample}, 80 + 2 * sample, 3);
    add(pages_from(11, 34), 530, 1);
    add(pages_from(45, divide_up(21 + chunk, page_tokens)), 21, chunk);
  }

  static std::vector<PageId> pages_from(PageId first, int count) {
    std::vector<PageId> pages(count);
    std::iota(pages.begin(), pages.end(), first);
    return pages;
  }

  void add(std::vector<PageId> pages, int position, std::size_t rows) {
    for (PageId& page : pages) page = page * 27 % page_count;
    batch.spans.push_back(
        {std::span(tokens).first(rows), position, tables.emplace_back(std::move(pages))});
  }

  std::array<Token, 256> tokens{};
  std::vector<std::vector<PageId>> tables;
  Batch batch;
};

}  // namespace

std::string Attend::name() const {
  return attend_name(kind, cache, cache.size(3)) + (form.cap == 0 ? "" : "_capped");
}

Launch Attend::launch(const CompiledKernel& /*kernel*/) const {
  const int kv_heads = size_of(cache, 1) / 2;
  const float scale = std::numbers::log2e_v<float> * form.scale;
  return {{programs, kv_heads},
          {queries, cache, upload, out.values, out.logs, planned.which, static_cast<int>(kind),
           size_of(queries, 1), kv_heads, size_of(cache, 3), window_of(planned.layout), scale},
          follows_other_tiles};
}

void Attend::twin() const {
  constexpr std::int64_t most_numbers = 1 << 25;
  const Tensor words = planned.section.in(upload).to(at::kLong);
  std::int64_t next_word = planned.plan.words[2 * static_cast<int>(kind) + 1];
  for (std::span<const Tile> rest = planned.plan.tiles_of(kind); !rest.empty();) {
    const int keys = rest.front().end_key - rest.front().first_key;
    const std::int64_t each = cache.size(1) * keys * std::max<std::int64_t>(cache.size(3), 64);
    const std::int64_t count = std::clamp<std::int64_t>(most_numbers / each, 1, std::ssize(rest));
    int height = 0;
    for (const Tile& tile : rest.first(count))
      height = std::max(height, tile.end_vector - tile.first_vector);
    const Tensor tiles = words.narrow(0, next_word, count * tile_words).view({count, tile_words});
    attend_padded(*this, words, tiles, height, keys);
    next_word += count * tile_words;
    rest = rest.subspan(count);
  }
}

Launch Merge::launch(const CompiledKernel& kernel) const {
  const int heads = size_of(out.values, 1);
  return {{planned.layout.rows, divide_up(heads, kernel.block)},
          {upload, out.values, out.logs, planned.which, heads, size_of(out.values, 2)}};
}

void Merge::twin() const {
  if (planned.plan.parts == 0) return;
  const int most = planned.plan.most_parts_of_a_row;
  const Tensor bounds = planned.section.in(upload)
                            .narrow(0, AttentionPlan::header_words, planned.layout.rows + 1)
                            .to(at::kLong);
  const Tensor rows = bounds.diff().nonzero();
  const Tensor first = bounds.take(rows);
  const Tensor end = bounds.take(rows.add(1));
  const Tensor parts = padded_ranges(first, end, most);
  const Tensor is_padding = is_within(first, end, most).logical_not().unsqueeze(2);
  const Tensor logs = out.logs.index({parts}).mul(std::numbers::ln2);
  const Tensor shares = logs.masked_fill(is_padding, minus_infinity).softmax(1).unsqueeze(3);
  const Tensor merged = shares.mul(out.values.index({parts})).sum(1);
  out.values.index_copy_(0, rows.squeeze(1), merged.to(out.values.scalar_type()));
}

AttentionLayout layout_for(const ModelShape& shape, const Place& place, const Kernels& kernels) {
  AttentionLayout layout{.group = shape.query_heads / shape.kv_heads};
  const Tensor typed = at::empty({0}, place.dtype);
  for (const TileKind kind : tile_kinds) {
    if (const CompiledKernel* kernel = kernels.compiled(attend_name(kind, typed, shape.head_size)))
      layout.heights[static_cast<int>(kind)] = kernel->block;
  }
  return layout;
}

void check_attention_kernels(const ModelShape& shape, AttentionLayout layout, Kernels& kernels) {
  const std::int64_t kv_heads = std::min(shape.kv_heads, 2);
  const std::int64_t heads = kv_heads * layout.group;
  const std::int64_t size = shape.head_size;
  const ExampleBatch example(layout);
  layout.rows = example.batch.row_count();
  for (const int window : {0, 40}) {
    layout.window = window;
    Upload upload(2);
    const UploadedPlan planned(example.batch, layout, 1, upload);
    const std::int64_t rows = layout.rows + planned.plan.parts;
    const auto random_output = [&](RandomData& data) {
      return AttentionOutput{data.typed({rows, heads, size}), data.exact({rows, heads})};
    };
    for (const TileKind kind : tile_kinds) {
      kernels.check([&](RandomData& data) {
        // Large queries attend to few keys, so that a wrong key shows.
        return Attend{planned,
                      kind,
                      /*programs=*/3,
                      data.place().upload(upload.words()),
                      data.typed({layout.rows, heads, size}, 2.5),
                      data.typed({ExampleBatch::page_count, 2 * kv_heads, page_tokens, size}),
                      random_output(data),
                      {.scale = 1 / std::sqrt(static_cast<float>(size))},
                      /*follows_other_tiles=*/kind == TileKind::low};
      });
    }
    kernels.check([&](RandomData& data) {
      return Merge{planned, data.place().upload(upload.words()), random_output(data)};
    });
  }
}

}  // namespace rollmark::libtorch
