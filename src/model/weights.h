// What the decoder and the encoder have in common.
#pragma once

#include <string>

#include "device/cpu/linear.h"
#include "model/checkpoint.h"

namespace rollmark {

/// The tensors `name`.weight and, if wanted, `name`.bias. Valid while the checkpoint lives.
cpu::WeightRows read_rows(const Checkpoint& checkpoint, const std::string& name, int outputs,
                          int inputs, bool has_bias = false);

[[noreturn]] void refuse_more_layers(int layers);

/// A table with one row for each token.
class Embedding {
 public:
  Embedding(const cpu::WeightRows& rows, Dtype dtype);

  void look_up(Token token, float* into) const;

 private:
  Dtype dtype_;
  std::size_t width_;
  cpu::Memory table_;
};

/// Calls `work` for each row's index, on all threads.
void for_each_row(cpu::ComputePool& pool, int rows, const std::function<void(int)>& work);

}  // namespace rollmark
