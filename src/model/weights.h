// What the decoder and the encoder have in common.
#pragma once

#include <string>

#include "device/cpu/linear.h"
#include "model/checkpoint.h"

namespace rollmark {

/// The tensors `name`.weight and, if wanted, `name`.bias. Valid while the checkpoint lives.
cpu::WeightRows read_rows(const Checkpoint& checkpoint, const std::string& name, int outputs,
                          int inputs, bool has_bias = false);

/// The same, for `count` of its inputs from `start` on. Only the part at 0 has the bias.
cpu::WeightRows read_some_inputs(const Checkpoint& checkpoint, const std::string& name,
                                 const cpu::WeightRows& whole, int start, int count);

[[noreturn]] void refuse_more_layers(int layers);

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
