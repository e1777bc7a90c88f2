#include "model/weights.h"

#include <algorithm>

#include "core/fail.h"
#include "device/batch.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark {

cpu::WeightRows read_rows(const Checkpoint& checkpoint, const std::string& name, int outputs,
                          int inputs, bool has_bias) {
  const StoredTensor& tensor = checkpoint.tensor(name + ".weight", {outputs, inputs});
  const auto read = [&tensor, width = static_cast<std::size_t>(inputs)](int first, int count,
                                                                        float* into) {
    tensor.read(first * width, {into, count * width});
  };
  cpu::WeightRows rows{.outputs = outputs, .inputs = inputs, .read = read};
  if (has_bias) rows.bias = checkpoint.vector(name + ".bias", outputs);
  return rows;
}

cpu::WeightRows read_some_inputs(const Checkpoint& checkpoint, const std::string& name,
                                 const cpu::WeightRows& whole, int start, int count) {
  if (count == whole.inputs) return whole;
  const StoredTensor& tensor = checkpoint.tensor(name + ".weight", {whole.outputs, whole.inputs});
  const auto read = [&tensor, start, width = static_cast<std::size_t>(count),
                     stride = static_cast<std::size_t>(whole.inputs)](int first, int rows,
                                                                      float* into) {
    for (int row = 0; row < rows; ++row) {
      tensor.read((first + row) * stride + start, {into + row * width, width});
    }
  };
  return {.outputs = whole.outputs,
          .inputs = count,
          .read = read,
          .bias = start == 0 ? whole.bias : std::vector<float>()};
}

void refuse_more_layers(int layers) {
  fail(ErrorCode::model,
       "The weights have more layers than the {} of config.json. Use the config.json and the "
       "weights of one save.",
       layers);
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
