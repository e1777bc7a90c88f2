#pragma once

#include <vector>

namespace rollmark {

enum class Activation { none, relu, tanh };

/// A dense layer, with one bias and one row of weights for each output.
struct HeadLayer {
  std::vector<float> weight;
  std::vector<float> bias;
  Activation activation = Activation::none;
};

using HeadLayers = std::vector<HeadLayer>;

}  // namespace rollmark
