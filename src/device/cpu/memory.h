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

/// The most rows that one matrix product takes.
inline constexpr int tile_rows = 64;

/// Rows of floats, end to end. A tile's worth of spare rows follows the last one, so a product
/// may round its height up.
class Matrix {
 public:
  /// The content is unspecified afterwards.
  void resize(int rows, int columns);

  int rows() const { return rows_; }
  int columns() const { return columns_; }

  float* row(int index) { return reinterpret_cast<float*>(memory_.data()) + offset(index); }
  const float* row(int index) const {
    return reinterpret_cast<const float*>(memory_.data()) + offset(index);
  }

 private:
  std::size_t offset(int index) const { return static_cast<std::size_t>(index) * columns_; }

  Memory memory_;
  int rows_ = 0;
  int columns_ = 0;
};

}  // namespace rollmark::cpu
