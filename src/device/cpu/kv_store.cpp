#include "device/cpu/kv_store.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "device/cpu/instruction_set.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark::cpu {
namespace {

constexpr std::size_t slab_bytes = 16 << 20;

/// Writes `numbers` in a type, in pieces of Bytes that lie `stride` apart.
template <std::size_t Bytes>
void scatter(std::span<const float> numbers, Dtype dtype, std::byte* to, std::size_t stride) {
  constexpr std::size_t chunk = 64;
  alignas(cache_line) std::array<std::byte, chunk * sizeof(float)> narrowed;
  for (std::size_t start = 0; start < numbers.size(); start += chunk) {
    const std::size_t count = std::min(chunk, numbers.size() - start);
    narrow(numbers.subspan(start, count), dtype, narrowed.data());
    for (std::size_t i = 0; i < count * size_of(dtype); i += Bytes, to += stride) {
      std::memcpy(to, &narrowed[i], Bytes);
    }
  }
}

bool stays_finite(std::span<const float> numbers, Dtype dtype) {
  const float largest = dtype == Dtype::f16 ? 65504.0F : 3.38e38F;
  const auto fits = [largest](float number) { return std::abs(number) <= largest; };
  return std::ranges::count_if(numbers, fits) == std::ssize(numbers);
}

}  // namespace

std::size_t KvShape::key_bytes() const { return size_of(dtype) * page_tokens * head_size; }

std::size_t KvShape::page_bytes() const {
  return (key_bytes() + size_of(dtype) * page_tokens * value_stride()) * layers * heads;
}

bool KvShape::is_paired() const {
  return dtype == Dtype::bf16 && head_size % 32 == 0 && has_dot_product(dtype);
}

void KvStore::prepare(const Batch& batch, ComputePool& pool) {
  while (std::ssize(pages_) < batch.page_count) add_page();
  if (batch.page_count > zeroed_) {
    pool.run(batch.page_count - zeroed_, [&](int index, int /*worker*/) {
      std::memset(pages_[zeroed_ + index], 0, shape_.page_bytes());
    });
    zeroed_ = batch.page_count;
  }
  if (batch.copies.empty()) return;
  // Each layer's part of the copies is independent, and in order.
  pool.run(shape_.layers, [&](int layer, int /*worker*/) {
    for (const auto [from, to] : batch.copies) {
      if (from == to) continue;
      std::memcpy(keys(to, layer, 0), keys(from, layer, 0), head_bytes_ * shape_.heads);
    }
  });
}

void KvStore::add_page() {
  const std::size_t bytes = shape_.page_bytes();
  const std::size_t pages_per_slab = std::max<std::size_t>(slab_bytes / bytes, 1);
  const std::size_t place = pages_.size() % pages_per_slab;
  if (place == 0) slabs_.emplace_back(pages_per_slab * bytes);
  pages_.push_back(slabs_.back().data() + place * bytes);
}

void KvStore::store(const BatchRow& row, int layer, int head, const float* key,
                    const float* value) const {
  const std::size_t size = shape_.head_size;
  const Dtype dtype = shape_.dtype;
  if (!stays_finite({value, size}, dtype)) {
    // The fault moves to the key, where it spoils only the rows that attend to this slot.
    const std::vector<float> spoilt(size, std::numeric_limits<float>::quiet_NaN());
    return store(row, layer, head, spoilt.data(), std::vector<float>(size).data());
  }
  const std::size_t slot = row.position % page_tokens;
  std::byte* key_table = keys(row.pages[row.position / page_tokens], layer, head);
  std::byte* value_table = key_table + shape_.key_bytes();
  if (shape_.is_paired() || dtype == Dtype::f32) {
    scatter<4>({key, size}, dtype, key_table + slot * 4, std::size_t{page_tokens} * 4);
  } else {
    scatter<2>({key, size}, dtype, key_table + slot * 2, std::size_t{page_tokens} * 2);
  }
  if (shape_.is_paired()) {
    scatter<2>({value, size}, dtype, value_table + slot / 2 * size * 4 + slot % 2 * 2, 4);
  } else {
    narrow({value, size}, dtype, value_table + slot * shape_.value_stride() * size_of(dtype));
  }
}

}  // namespace rollmark::cpu
