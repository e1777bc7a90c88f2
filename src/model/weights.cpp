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

void refuse_more_layers(int layers) {
  fail(ErrorCode::model,
       "The weights have more layers than the {} of config.json. Use the config.json and the "
       "weights of one save.",
       layers);
}

Embedding::Embedding(const cpu::WeightRows& rows, Dtype dtype)
    : dtype_(dtype), width_(rows.inputs), table_(rows.outputs * width_ * size_of(dtype)) {
  constexpr int chunk = 64;
  std::vector<float> staging(chunk * width_);
  for (int first = 0; first < rows.outputs; first += chunk) {
    const int count = std::min(chunk, rows.outputs - first);
    rows.read(first, count, staging.data());
    cpu::narrow({staging.data(), count * width_}, dtype,
                table_.data() + first * width_ * size_of(dtype));
  }
}

void Embedding::look_up(Token token, float* into) const {
  cpu::widen(table_.data() + token * width_ * size_of(dtype_), dtype_, {into, width_});
}

void for_each_row(cpu::ComputePool& pool, int rows, const std::function<void(int)>& work) {
  // Rows of one chunk of a prompt share cache lines in their page, so they stay on one thread.
  pool.run(divide_up(rows, page_tokens), [&](int task, int /*worker*/) {
    const int end = std::min((task + 1) * page_tokens, rows);
    for (int index = task * page_tokens; index < end; ++index) work(index);
  });
}

}  // namespace rollmark
