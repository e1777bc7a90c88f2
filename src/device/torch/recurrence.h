// Gated DeltaNet, in plain ATen. Its sizes vary with the batch, so no graph can hold it.
#pragma once

#include "device/torch/upload.h"
#include "device/torch/weights.h"

namespace rollmark::libtorch {

/// Runs of one length that do not depend on each other, and so advance together.
struct Wave {
  int length;
  /// Runs x length.
  Upload::Section rows;
  Upload::Section from;
  Upload::Section to;
};

/// In the order in which they must run.
std::vector<Wave> plan_waves(std::span<const StateRun> runs, Upload& upload);

class Recurrence {
 public:
  Recurrence(const Place& place, const RecurrentShape& shape, const RecurrentBlock& block);

  /// Of one state in one layer: the heads' matrices, and then the channels of the last tokens.
  static std::int64_t state_floats(const RecurrentShape& shape);

  /// `states` has a row for each state.
  void apply(const Tensor& input, std::span<const Wave> waves, const Tensor& upload,
             const Tensor& states, const Tensor& out) const;

 private:
  /// Takes runs x length x projections, and changes their states in place.
  Tensor advance(const Tensor& projected, const Tensor& states) const;
  Tensor convolve(const Tensor& channels, const Tensor& earlier) const;

  RecurrentShape shape_;
  /// The channels, the gates, the strengths and the steps.
  Linear projections_;
  Linear output_;
  Tensor convolution_;
  Tensor rates_;
  Tensor step_biases_;
  Norm norm_;
};

}  // namespace rollmark::libtorch
