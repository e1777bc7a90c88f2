#include "device/torch/paged_attention.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include <algorithm>

namespace rollmark::libtorch {
namespace {

constexpr std::int64_t spare_pages = 1;

}  // namespace

PagedAttention::PagedAttention(const ModelShape& shape, const Place& place)
    : shape_(shape), place_(place), layers_(shape.layers) {}

std::size_t PagedAttention::page_bytes() const {
  return c10::elementSize(place_.dtype) * shape_.layers * page_tokens * 2 * shape_.kv_heads *
         shape_.head_size;
}

void PagedAttention::prepare(const Batch& batch, std::span<const BatchRow> rows) {
  if (batch.page_count > page_count_) grow(batch);
  copy_pages(batch, rows);
  find_slots(rows);
  plan(rows);
}

// A layer at a time, so that it needs little more than the new size.
void PagedAttention::grow(const Batch& batch) {
  constexpr int least_pages = 256;
  const int roomy = std::max(batch.page_count + batch.page_count / 4, least_pages);
  const int pages = std::min(roomy, batch.page_limit);
  try {
    for (Tensor& layer : layers_) {
      const Tensor larger = at::empty(
          {pages + spare_pages, page_tokens, std::int64_t{2} * shape_.kv_heads, shape_.head_size},
          place_.options());
      const std::int64_t kept = page_count_ + spare_pages;
      if (layer.defined()) larger.narrow(0, 0, kept).copy_(layer.narrow(0, 0, kept));
      layer = larger;
    }
  } catch (const c10::OutOfMemoryError&) {
    throw DeviceFull("The device has no memory left for a cache. Free some.", pages);
  }
  page_count_ = pages;
  place_.release_reserve();
}

void PagedAttention::clear() {
  std::ranges::fill(layers_, Tensor());
  biases_.clear();
  distances_ = Tensor();
  page_count_ = 0;
  place_.release_reserve();
}

// A new page becomes a copy of the emptied spare one: attention reads its unused slots too, and
// though they have no weight, a NaN left in them would spread.
void PagedAttention::copy_pages(const Batch& batch, std::span<const BatchRow> rows) {
  std::map<std::int64_t, std::int64_t> sources;
  for (const auto& [from, to] : batch.copies) {
    const auto earlier = sources.find(from);
    const std::int64_t source = earlier == sources.end() ? from : earlier->second;
    sources[to] = source;
  }
  for (const BatchRow& row : rows) {
    if (row.store && row.position % page_tokens == 0)
      sources[row.pages[row.position / page_tokens]] = -spare_pages;
  }
  if (sources.empty()) return;

  std::vector<std::int64_t> pairs;
  for (const auto& [to, from] : sources) pairs.insert(pairs.end(), {to, from});
  const Tensor both = place_.upload(pairs).add(spare_pages).view({-1, 2}).t().contiguous();
  const Tensor to = both[0];
  const Tensor from = both[1];
  for (const Tensor& layer : layers_) {
    layer[0].zero_();
    layer.index_copy_(0, to, layer.index_select(0, from));
  }
}

void PagedAttention::find_slots(std::span<const BatchRow> rows) {
  std::vector<std::int64_t> slots;
  slots.reserve(rows.size());
  for (const BatchRow& row : rows) {
    const std::int64_t page = row.pages[row.position / page_tokens] + spare_pages;
    slots.push_back(row.store ? page * page_tokens + row.position % page_tokens : 0);
  }
  slots_ = place_.upload(slots);
}

void PagedAttention::plan(std::span<const BatchRow> rows) {
  tiles_ = plan_tiles(rows);
  tile_rows_ = place_.upload(tiles_.rows);
  tile_pages_ = place_.upload(tiles_.pages).add(spare_pages);
  places_ = place_.upload(tiles_.places);

  const Tensor slots = at::arange(page_tokens, place_.options().dtype(at::kInt));
  distances_ = place_.upload(tiles_.distances)
                   .unsqueeze(1)
                   .sub(slots)
                   .view({tiles_.count, 1, tiles_.height, -1});
  biases_.clear();
}

const Tensor& PagedAttention::bias_for(int window) {
  Tensor& bias = biases_[window];
  if (bias.defined()) return bias;
  Tensor is_seen = distances_.ge(0);
  if (window > 0) is_seen.logical_and_(distances_.lt(window));
  bias = bias_of(is_seen, place_).repeat({1, 1, shape_.query_heads / shape_.kv_heads, 1});
  return bias;
}

// The query heads that share a key become further rows, so that the key is read once for them all.
Tensor PagedAttention::apply(int layer, int window, const Tensor& queries,
                             const Tensor& keys_values) {
  const std::int64_t heads = shape_.kv_heads;
  const std::int64_t size = shape_.head_size;
  const Tensor& cache = layers_[layer];
  cache.flatten(0, 1).index_copy_(0, slots_, keys_values);

  const Tensor seen =
      cache.index_select(0, tile_pages_).view({tiles_.count, -1, 2 * heads, size}).transpose(1, 2);
  const Tensor asking = queries.index_select(0, tile_rows_)
                            .view({tiles_.count, tiles_.height, -1, size})
                            .transpose(1, 2)
                            .reshape({tiles_.count, heads, -1, size});
  const Tensor attended =
      attend(asking, seen.narrow(1, 0, heads), seen.narrow(1, heads, heads), bias_for(window));
  return attended.unflatten(2, {-1, tiles_.height})
      .permute({0, 3, 1, 2, 4})
      .reshape({-1, shape_.query_heads * size})
      .index_select(0, places_);
}

}  // namespace rollmark::libtorch
