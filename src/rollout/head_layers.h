#pragma once

#include <optional>
#include <vector>

namespace rollmark {

enum class Activation { none, relu, tanh, gelu };

/// A dense layer, with one bias and one row of weights for each output.
struct HeadLayer {
  std::vector<float> weight;
  std::vector<float> bias;
  Activation activation = Activation::none;
  /// If set, a layer norm with no weights comes last.
  std::optional<float> norm_epsilon{};
};

using HeadLayers = std::vector<HeadLayer>;

}  // namespace rollmark
