#pragma once

#include "device/cpu/linear.h"

namespace rollmark::cpu {

class FeedForward {
 public:
  FeedForward(const FeedForwardBlock& block, Products& products);

  /// `inner` is room for the activations between its layers.
  void add_to(Matrix& output, Activations& input, Activations& inner) const;

 private:
  /// Some of the inner units. The parts' results add up to the block's.
  struct Part {
    Linear up;
    Linear down;
  };

  std::vector<Part> parts_;
};

}  // namespace rollmark::cpu
