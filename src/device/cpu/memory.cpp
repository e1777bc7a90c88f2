#include "device/cpu/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"

namespace rollmark::cpu {

Memory::Memory(std::size_t size) : size_(size) {
  constexpr std::size_t huge_page = 2 << 20;
  const bool is_huge = size >= huge_page;
  void* data = nullptr;
  if (posix_memalign(&data, is_huge ? huge_page : cache_line, size) != 0) {
    fail(ErrorCode::system,
         "Out of memory. Lower --kv-memory or --batch-tokens, or use a smaller --dtype or model.");
  }
  data_.reset(static_cast<std::byte*>(data));
  if (is_huge) madvise(data, size / huge_page * huge_page, MADV_HUGEPAGE);
}

void Memory::reserve(std::size_t size) {
  if (size <= size_) return;
  // With some to spare, so that what grows step by step seldom moves.
  size = std::max(size, size_ + size_ / 2);
  *this = Memory();
  *this = Memory(size);
  std::memset(data(), 0, size);
}

void Matrix::resize(int rows, int columns) {
  rows_ = rows;
  columns_ = columns;
  const std::size_t bytes = row_stride(sizeof(float) * columns);
  stride_ = static_cast<std::ptrdiff_t>(bytes / sizeof(float));
  memory_.reserve(rows * bytes);
}

}  // namespace rollmark::cpu
