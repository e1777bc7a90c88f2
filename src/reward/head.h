#pragma once

#include <span>
#include <string>
#include <vector>

#include "reward/models.h"

namespace rollmark {

/// The few layers that turn a model's state into scores. Sums are in double, in a fixed order.
class Head {
 public:
  enum class Activation { none, relu, tanh };

  /// Adds `name`.weight and any `name`.bias. Throws unless the model has it, with these outputs.
  /// Does nothing for a served model.
  Head& add_layer(const Model& model, const std::string& name, int outputs,
                  Activation activation = Activation::none);
  /// The head that gives the logits of these tokens.
  static Head of_tokens(const Model& model, std::span<const Token> ids);

  std::vector<double> operator()(std::span<const float> state) const;

 private:
  struct Layer {
    std::vector<float> weight;
    std::vector<float> bias;
    Activation activation;
  };

  std::vector<Layer> layers_;
};

std::vector<double> softmax(std::vector<double> logits);

/// A sentence that names the rewards which can use the model's head.
std::string advice_for(const Model& model);

}  // namespace rollmark
