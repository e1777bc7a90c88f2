// How a family finds its tensors in a checkpoint.
#pragma once

#include "model/model_config.h"

namespace rollmark {

/// The tensors whose names start alike.
struct Module {
  const Checkpoint& checkpoint;
  std::string prefix;

  bool has(const std::string& name) const { return checkpoint.has(prefix + name); }

  SavedTensor vector(const std::string& name, int size) const {
    return checkpoint.tensor(prefix + name, {size}).saved();
  }

  SavedTensor matrix(const std::string& name, int rows, int columns) const {
    return checkpoint.tensor(prefix + name + ".weight", {rows, columns}).saved();
  }

  /// A tensor of more dimensions, as a matrix with the last as its columns.
  SavedTensor flattened(const std::string& name, const Shape& shape) const;

  SavedLayer linear(const std::string& name, int outputs, int inputs, bool has_bias = true) const {
    SavedLayer layer{.weight = matrix(name, outputs, inputs)};
    if (has_bias) layer.bias = vector(name + ".bias", outputs);
    return layer;
  }
};

[[noreturn]] void refuse_more_layers(int layers);

/// What the names of a decoder's tensors start with.
std::string decoder_root(const Checkpoint& checkpoint);

/// The name of the output layer's weights, without ".weight".
std::string output_layer_name(const ModelConfig& config, const Checkpoint& checkpoint);

}  // namespace rollmark
