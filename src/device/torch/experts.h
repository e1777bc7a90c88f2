#pragma once

#include "device/torch/weights.h"

namespace rollmark::libtorch {

/// An expert takes all its rows in one product. The host must learn how many those are, so it waits
/// for the device, and no graph can hold the block.
class Experts {
 public:
  Experts(const Place& place, const ExpertsBlock& block, const NormBlock& norm);

  /// `state` is in f32.
  void add_to(const Tensor& state) const;

 private:
  at::ScalarType dtype_;
  Norm norm_;
  /// In f32, since a rounding error there can choose another expert.
  Linear router_;
  std::vector<FeedForwardWeights> experts_;
  int chosen_;
  bool renormalises_;
};

}  // namespace rollmark::libtorch
