// Saved tensors, as the CPU reads them.
#pragma once

#include "device/cpu/linear.h"
#include "device/model_data.h"

namespace rollmark {

/// Reads elements from `first` on, as floats. Thread-safe.
void read_floats(const SavedTensor& tensor, std::uint64_t first, std::span<float> into);
std::vector<float> all_floats(const SavedTensor& tensor);

/// These refer to their argument.
cpu::WeightRows read_rows(const SavedTensor& weight);
cpu::WeightRows read_rows(const SavedLayer& layer);

/// The same, for `count` of its inputs from `start` on. Only the part at 0 has the bias.
cpu::WeightRows read_some_inputs(const SavedLayer& layer, int start, int count);

/// A table with one row for each token.
class Embedding {
 public:
  Embedding(const cpu::WeightRows& rows, Dtype dtype, cpu::ComputePool& pool);

  void look_up(Token token, float* into) const;

 private:
  Dtype dtype_;
  std::size_t width_;
  cpu::Memory table_;
};

}  // namespace rollmark
