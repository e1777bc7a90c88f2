#pragma once

#include <string>

#include "rollout/head_layers.h"

namespace rollmark {

/// How an encoder's family classifies a pair of texts. The names are those of saved layers.
struct EncoderHead {
  std::string dense;
  Activation activation = Activation::none;
  std::string output = "classifier";
  /// If it has a name, this layer norm follows the activation.
  std::string norm{};
  float epsilon = 0;
  /// Otherwise it reads the first token.
  bool reads_mean = false;
  /// Between the two texts.
  int separators = 1;
};

}  // namespace rollmark
