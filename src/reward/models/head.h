#pragma once

#include <span>
#include <string>
#include <vector>

#include "reward/models.h"

namespace rollmark {

/// The few layers that turn a model's state into scores. They run on the model's device if it
/// `runs_heads`, and else here, where sums are in double and in a fixed order.
class Head {
 public:
  /// Adds `name`.weight and any `name`.bias. Throws unless the model has it, with these outputs.
  /// Does nothing for a served model.
  Head& add_layer(const Model& model, const std::string& name, int outputs,
                  Activation activation = Activation::none);
  /// The head that gives the logits of these tokens.
  static Head of_tokens(const Model& model, std::span<const Token> ids);

  Head& add_layer(const Model& model, HeadLayer layer);
  /// Puts a saved layer norm between the last two layers.
  void add_norm(const Model& model, const std::string& name, float epsilon);
  /// For a pooled state, which is only whole once it is here.
  void keep_on_host() { is_on_device_ = false; }

  /// What a request must have as its `head`.
  std::shared_ptr<const HeadLayers> for_request() const;
  /// How many values such a request gives for each position.
  std::size_t width(const Model& model) const;
  /// The scores, given those values.
  std::vector<double> operator()(std::span<const float> given) const;

 private:
  std::shared_ptr<const HeadLayers> layers_ = std::make_shared<HeadLayers>();
  bool is_on_device_ = false;
};

std::vector<double> softmax(std::vector<double> logits);

/// A sentence that names the rewards which can use the model's head.
std::string advice_for(const Model& model);

}  // namespace rollmark
