#pragma once

#include <algorithm>

#include "device/cpu/vector_ops.h"
#include "device/cpu/weights.h"

namespace rollmark::cpu {

class Norm {
 public:
  explicit Norm(const NormBlock& block)
      : weight_(all_floats(block.weight)),
        bias_(block.bias ? all_floats(*block.bias) : std::vector<float>()),
        epsilon_(block.epsilon) {
    for (float& weight : weight_) weight += block.offset;
  }

  int size() const { return static_cast<int>(weight_.size()); }

  /// `into` may be `row`.
  void apply(const float* row, float* into) const {
    if (bias_.empty()) return rms_norm(row, weight_, epsilon_, into);
    if (row != into) std::copy_n(row, weight_.size(), into);
    layer_norm(into, weight_, bias_.data(), epsilon_);
  }

 private:
  std::vector<float> weight_;
  std::vector<float> bias_;
  float epsilon_;
};

}  // namespace rollmark::cpu
