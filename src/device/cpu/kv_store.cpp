#include "device/cpu/kv_store.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark::cpu {
namespace {

constexpr std::size_t slab_bytes = 16 << 20;

std::size_t key_bytes(const KvShape& shape) {
  return size_of(shape.dtype) * page_tokens * shape.head_size;
}

std::size_t head_bytes(const KvShape& shape) {
  return key_bytes(shape) + size_of(shape.dtype) * page_tokens * shape.value_stride();
}

/// Writes a key down one column of a page's [head_size][slot] table.
template <std::size_t Width>
void store_column(std::span<const float> key, Dtype dtype, std::byte* column) {
  constexpr std::size_t chunk = 64;
  alignas(float) std::array<std::byte, chunk * Width> narrowed{};
  for (std::size_t start = 0; start < key.size(); start += chunk) {
    const std::size_t count = std::min(chunk, key.size() - start);
    narrow(key.subspan(start, count), dtype, narrowed.data());
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(column + (start + i) * page_tokens * Width, &narrowed[i * Width], Width);
    }
  }
}

}  // namespace

std::size_t KvShape::page_bytes() const { return head_bytes(*this) * layers * heads; }

void KvStore::prepare(const Batch& batch) {
  while (std::ssize(pages_) < batch.page_count) add_page();
  for (const PageCopy& copy : batch.copies) {
    if (copy.from != copy.to) std::memcpy(pages_[copy.to], pages_[copy.from], shape_.page_bytes());
  }
}

void KvStore::add_page() {
  const std::size_t bytes = shape_.page_bytes();
  const std::size_t pages_per_slab = std::max<std::size_t>(slab_bytes / bytes, 1);
  const std::size_t place = pages_.size() % pages_per_slab;
  if (place == 0) slabs_.emplace_back(pages_per_slab * bytes);
  pages_.push_back(slabs_.back().data() + place * bytes);
  std::memset(pages_.back(), 0, bytes);
}

void KvStore::store(const BatchRow& row, int layer, int head, const float* key,
                    const float* value) const {
  const PageId page = row.pages[row.position / page_tokens];
  const std::size_t slot = row.position % page_tokens;
  const std::size_t size = shape_.head_size;
  const std::size_t width = size_of(shape_.dtype);
  std::byte* column = keys(page, layer, head) + slot * width;
  if (width == 4) {
    store_column<4>({key, size}, shape_.dtype, column);
  } else {
    store_column<2>({key, size}, shape_.dtype, column);
  }
  narrow({value, size}, shape_.dtype,
         values(page, layer, head) + slot * shape_.value_stride() * width);
}

std::byte* KvStore::keys(PageId page, int layer, int head) const {
  return pages_[page] + (layer * shape_.heads + head) * head_bytes(shape_);
}

std::byte* KvStore::values(PageId page, int layer, int head) const {
  return keys(page, layer, head) + key_bytes(shape_);
}

}  // namespace rollmark::cpu
