#include "device/torch/paged_attention.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include <algorithm>

namespace rollmark::libtorch {
namespace {

constexpr std::int64_t spare_pages = 1;

}  // namespace

PagedAttention::PagedAttention(const DecoderConfig& config, const Place& place)
    : config_(config), place_(place), layers_(config.layers) {}

std::size_t PagedAttention::page_bytes() const {
  return c10::elementSize(place_.dtype) * config_.layers * page_tokens * 2 * config_.kv_heads *
         config_.head_size;
}

void PagedAttention::prepare(const Batch& batch) {
  if (batch.page_count > page_count_) grow(batch);
  copy_pages(batch);
  find_slots(batch);
  plan(batch);
}

// A layer at a time, so that it needs little more than the new size.
void PagedAttention::grow(const Batch& batch) {
  constexpr int least_pages = 256;
  const int roomy = std::max(batch.page_count + batch.page_count / 4, least_pages);
  const int pages = std::min(roomy, batch.page_limit);
  try {
    for (Tensor& layer : layers_) {
      const Tensor larger = at::empty(
          {pages + spare_pages, page_tokens, std::int64_t{2} * config_.kv_heads, config_.head_size},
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
  page_count_ = 0;
  place_.release_reserve();
}

// A new page becomes a copy of the emptied spare one: attention reads its unused slots too, and
// though they have no weight, a NaN left in them would spread.
void PagedAttention::copy_pages(const Batch& batch) {
  std::map<std::int64_t, std::int64_t> sources;
  for (const auto& [from, to] : batch.copies) {
    const auto earlier = sources.find(from);
    const std::int64_t source = earlier == sources.end() ? from : earlier->second;
    sources[to] = source;
  }
  for (const BatchRow& row : batch.rows) {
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

void PagedAttention::find_slots(const Batch& batch) {
  std::vector<std::int64_t> slots;
  slots.reserve(batch.rows.size());
  for (const BatchRow& row : batch.rows) {
    const std::int64_t page = row.pages[row.position / page_tokens] + spare_pages;
    slots.push_back(row.store ? page * page_tokens + row.position % page_tokens : 0);
  }
  slots_ = place_.upload(slots);
}

void PagedAttention::plan(const Batch& batch) {
  tiles_ = plan_tiles(batch);
  tile_rows_ = place_.upload(tiles_.rows);
  tile_pages_ = place_.upload(tiles_.pages).add(spare_pages);
  places_ = place_.upload(tiles_.places);

  const Tensor slots = at::arange(page_tokens, place_.options().dtype(at::kInt));
  const Tensor distances = place_.upload(tiles_.distances)
                               .unsqueeze(1)
                               .sub(slots)
                               .view({tiles_.count, 1, tiles_.height, -1});
  biases_.clear();
  for (const int window : config_.windows) {
    if (biases_.contains(window)) continue;
    Tensor is_seen = distances.ge(0);
    if (window > 0) is_seen.logical_and_(distances.lt(window));
    const int group = config_.query_heads / config_.kv_heads;
    biases_[window] = bias_of(is_seen, place_).repeat({1, 1, group, 1});
  }
}

// The query heads that share a key become further rows, so that the key is read once for them all.
Tensor PagedAttention::apply(int layer, const Tensor& queries, const Tensor& keys_values) {
  const std::int64_t heads = config_.kv_heads;
  const std::int64_t size = config_.head_size;
  const Tensor& cache = layers_[layer];
  cache.flatten(0, 1).index_copy_(0, slots_, keys_values);

  const Tensor seen =
      cache.index_select(0, tile_pages_).view({tiles_.count, -1, 2 * heads, size}).transpose(1, 2);
  const Tensor asking = queries.index_select(0, tile_rows_)
                            .view({tiles_.count, tiles_.height, -1, size})
                            .transpose(1, 2)
                            .reshape({tiles_.count, heads, -1, size});
  const Tensor attended = attend(asking, seen.narrow(1, 0, heads), seen.narrow(1, heads, heads),
                                 biases_.at(config_.windows[layer]));
  return attended.unflatten(2, {-1, tiles_.height})
      .permute({0, 3, 1, 2, 4})
      .reshape({-1, config_.query_heads * size})
      .index_select(0, places_);
}

}  // namespace rollmark::libtorch
