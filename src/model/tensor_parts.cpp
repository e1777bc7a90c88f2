#include "model/tensor_parts.h"

#include <algorithm>

#include "device/dtype.h"

namespace rollmark {
namespace {

bool is_vector(const SavedTensor& tensor) { return tensor.rows == 1; }

std::uint64_t row_bytes(const SavedTensor& tensor) {
  return size_of(tensor.dtype) * (is_vector(tensor) ? 1 : tensor.columns);
}

SavedTensor with_rows(SavedTensor tensor, int count) {
  (is_vector(tensor) ? tensor.columns : tensor.rows) = count;
  return tensor;
}

}  // namespace

SavedTensor slice(const SavedTensor& whole, int first, int count) {
  const std::uint64_t start = first * row_bytes(whole);
  SavedTensor part = with_rows(whole, count);
  part.read = [read = whole.read, start](std::uint64_t offset, std::span<std::byte> into) {
    read(start + offset, into);
  };
  if (whole.address != nullptr) part.address = static_cast<const std::byte*>(whole.address) + start;
  return part;
}

SavedLayer slice(const SavedLayer& whole, int first, int count) {
  SavedLayer part{slice(whole.weight, first, count)};
  if (whole.bias) part.bias = slice(*whole.bias, first, count);
  return part;
}

SavedTensor picked(const SavedTensor& whole, const std::vector<std::int64_t>& rows) {
  SavedTensor part = with_rows(whole, static_cast<int>(rows.size()));
  part.pieces = rows;
  part.read = [read = whole.read, rows, size = row_bytes(whole)](std::uint64_t offset,
                                                                 std::span<std::byte> into) {
    while (!into.empty()) {
      const std::size_t count = std::min<std::size_t>(size - offset % size, into.size());
      read(rows[offset / size] * size + offset % size, into.first(count));
      offset += count;
      into = into.subspan(count);
    }
  };
  return part;
}

SavedLayer picked(const SavedLayer& whole, const std::vector<std::int64_t>& rows) {
  SavedLayer part{picked(whole.weight, rows)};
  if (whole.bias) part.bias = picked(*whole.bias, rows);
  return part;
}

SavedTensor zeros(int size) {
  const auto read = [](std::uint64_t /*offset*/, std::span<std::byte> into) {
    std::ranges::fill(into, std::byte{0});
  };
  return {.rows = 1, .columns = size, .read = read};
}

}  // namespace rollmark
