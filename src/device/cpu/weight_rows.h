#pragma once

#include <functional>
#include <vector>

namespace rollmark::cpu {

/// A weight matrix as a checkpoint has it: one row of `inputs` numbers for each output.
struct WeightRows {
  int outputs = 0;
  int inputs = 0;
  /// Writes `count` rows end to end, from `first` on. Called from several threads.
  std::function<void(int first, int count, float* into)> read;
  /// One for each output, or empty.
  std::vector<float> bias{};
};

/// `count` of a matrix's outputs, with zeros for those past its end. It refers to `whole`.
WeightRows some_outputs(const WeightRows& whole, int start, int count);

/// The matrices' outputs one after another, so that one product serves them all.
WeightRows stacked(const std::vector<WeightRows>& parts);

}  // namespace rollmark::cpu
