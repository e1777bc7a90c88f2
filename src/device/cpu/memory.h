#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace rollmark::cpu {

/// Aligned bytes, not initialised. Large blocks ask for huge pages, since weights and the cache
/// are streamed whole at every step.
class Memory {
 public:
  Memory() = default;
  explicit Memory(std::size_t size);

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return size_; }

  /// Grows to at least `size` bytes. Growing replaces the content with zeros.
  void reserve(std::size_t size);

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };

  std::unique_ptr<std::byte, Free> data_;
  std::size_t size_ = 0;
};

inline constexpr int cache_line = 64;

/// Whole cache lines for a row of `bytes`, and an odd number of them: rows that lie a power of two
/// apart would compete for a few cache sets.
constexpr std::size_t row_stride(std::size_t bytes) {
  return ((bytes + cache_line - 1) / cache_line | 1U) * cache_line;
}

/// Starts to bring memory into the second-level cache.
inline void prefetch(const std::byte* from, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; i += cache_line) __builtin_prefetch(from + i, 0, 2);
  // Without this, GCC finds that a function which only prefetches has no effect, and drops its
  // calls.
  asm volatile("");
}

struct Rows {
  float* data;
  std::ptrdiff_t stride;
};

struct ConstRows {
  const float* data;
  std::ptrdiff_t stride;
};

/// Rows of floats.
class Matrix {
 public:
  /// The content is unspecified afterwards.
  void resize(int rows, int columns);
  /// Drops the later rows.
  void keep_rows(int rows) { rows_ = rows; }

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  std::ptrdiff_t stride() const { return stride_; }

  /// The rows from `index` on, each from `column` on.
  Rows from(int index, int column = 0) { return {row(index) + column, stride_}; }
  ConstRows read_from(int index, int column = 0) const { return {row(index) + column, stride_}; }

  float* row(int index) { return reinterpret_cast<float*>(memory_.data()) + index * stride_; }
  const float* row(int index) const {
    return reinterpret_cast<const float*>(memory_.data()) + index * stride_;
  }

 private:
  Memory memory_;
  int rows_ = 0;
  int columns_ = 0;
  std::ptrdiff_t stride_ = 0;
};

}  // namespace rollmark::cpu
