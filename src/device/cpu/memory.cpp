#include "device/cpu/memory.h"

#include <sys/mman.h>

#include <cstring>

#include "core/fail.h"

namespace rollmark::cpu {

Memory::Memory(std::size_t size) : size_(size) {
  constexpr std::size_t huge_page = 2 << 20;
  const bool is_huge = size >= huge_page;
  void* data = nullptr;
  if (posix_memalign(&data, is_huge ? huge_page : 64, size) != 0) {
    fail(ErrorCode::system,
         "Out of memory. Lower --kv-memory or --batch-tokens, or use --dtype bf16 or a smaller "
         "model.");
  }
  data_.reset(static_cast<std::byte*>(data));
  if (is_huge) madvise(data, size / huge_page * huge_page, MADV_HUGEPAGE);
}

void Memory::reserve(std::size_t size) {
  if (size <= size_) return;
  *this = Memory();
  *this = Memory(size);
  std::memset(data(), 0, size);
}

void Matrix::resize(int rows, int columns) {
  rows_ = rows;
  columns_ = columns;
  // Whole tiles, so that a batch that grows row by row seldom moves.
  const std::size_t size = offset((rows / tile_rows + 2) * tile_rows) * sizeof(float);
  memory_.reserve(size);
}

}  // namespace rollmark::cpu
