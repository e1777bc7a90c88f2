#include "device/cpu/weights.h"

#include <algorithm>

#include "device/batch.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark {

void read_floats(const SavedTensor& tensor, std::uint64_t first, std::span<float> into) {
  std::vector<std::byte> bytes(into.size() * size_of(tensor.dtype));
  tensor.read(first * size_of(tensor.dtype), bytes);
  cpu::widen(bytes.data(), tensor.dtype, into);
}

std::vector<float> all_floats(const SavedTensor& tensor) {
  std::vector<float> all(static_cast<std::size_t>(tensor.rows) * tensor.columns);
  read_floats(tensor, 0, all);
  return all;
}

cpu::WeightRows read_rows(const SavedTensor& weight) {
  const auto read = [&weight](int first, int count, float* into) {
    const std::size_t width = weight.columns;
    read_floats(weight, first * width, {into, count * width});
  };
  return {.outputs = weight.rows, .inputs = weight.columns, .read = read};
}

cpu::WeightRows read_rows(const SavedLayer& layer) {
  cpu::WeightRows rows = read_rows(layer.weight);
  if (layer.bias) rows.bias = all_floats(*layer.bias);
  return rows;
}

cpu::WeightRows read_some_inputs(const SavedLayer& layer, int start, int count) {
  cpu::WeightRows part = start == 0 ? read_rows(layer) : read_rows(layer.weight);
  if (count == part.inputs) return part;
  part.inputs = count;
  part.read = [&layer, start, width = static_cast<std::size_t>(count)](int first, int rows,
                                                                       float* into) {
    const std::size_t stride = layer.weight.columns;
    for (int row = 0; row < rows; ++row) {
      read_floats(layer.weight, (first + row) * stride + start, {into + row * width, width});
    }
  };
  return part;
}

Embedding::Embedding(const cpu::WeightRows& rows, Dtype dtype, cpu::ComputePool& pool)
    : dtype_(dtype), width_(rows.inputs), table_(rows.outputs * width_ * size_of(dtype)) {
  constexpr int chunk = 32;
  pool.run(divide_up(rows.outputs, chunk), [&](int task, int /*worker*/) {
    const int first = task * chunk;
    const int count = std::min(chunk, rows.outputs - first);
    std::vector<float> staging(count * width_);
    rows.read(first, count, staging.data());
    cpu::narrow(staging, dtype, table_.data() + first * width_ * size_of(dtype));
  });
}

void Embedding::look_up(Token token, float* into) const {
  cpu::widen(table_.data() + token * width_ * size_of(dtype_), dtype_, {into, width_});
}

}  // namespace rollmark
