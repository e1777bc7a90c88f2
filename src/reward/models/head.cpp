#include "reward/models/head.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/fail.h"
#include "rollout/sampling.h"

namespace rollmark {
namespace {

double activated(double value, Activation activation) {
  if (activation == Activation::tanh) return std::tanh(value);
  if (activation == Activation::gelu) return value * std::erfc(-value / std::numbers::sqrt2) / 2;
  return activation == Activation::relu && value < 0 ? 0 : value;
}

void standardise(std::vector<double>& values, double epsilon) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  for (double& value : values) value -= mean;
  const double variance =
      std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count;
  for (double& value : values) value /= std::sqrt(variance + epsilon);
}

/// In several chains, since each addition waits for the one before.
double weighted_sum(const std::vector<double>& values, const float* weights) {
  std::array<double, 8> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= values.size(); i += sums.size()) {
    for (std::size_t chain = 0; chain < sums.size(); ++chain)
      sums[chain] += values[i + chain] * weights[i + chain];
  }
  for (; i < values.size(); ++i) sums[0] += values[i] * weights[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace

Head& Head::add_layer(const Model& model, const std::string& name, int outputs,
                      Activation activation) {
  if (model.info().is_served) return *this;
  const Model::Shape wanted{outputs, model.info().hidden_size};
  const Model::Shape found = model.shape_of(name + ".weight");
  if (found != wanted) {
    const std::string has =
        found.empty() ? "none" : fmt::format("one of {}", fmt::join(found, " x "));
    fail(ErrorCode::model, "it needs a head {}.weight of {}, and {} has {}. {}", name,
         fmt::join(wanted, " x "), model.info().name, has, advice_for(model));
  }
  const bool has_bias = !model.shape_of(name + ".bias").empty();
  return add_layer(model, {.weight = model.tensor(name + ".weight", wanted),
                           .bias = has_bias ? model.tensor(name + ".bias", {outputs})
                                            : std::vector<float>(outputs),
                           .activation = activation});
}

Head& Head::add_layer(const Model& model, HeadLayer layer) {
  auto longer = std::make_shared<HeadLayers>(*layers_);
  longer->push_back(std::move(layer));
  layers_ = std::move(longer);
  is_on_device_ = model.info().runs_heads;
  return *this;
}

// The norm's weights and biases become part of the last layer.
void Head::add_norm(const Model& model, const std::string& name, float epsilon) {
  const int size = model.info().hidden_size;
  const std::vector<float> weights = model.tensor(name + ".weight", {size});
  const bool has_bias = !model.shape_of(name + ".bias").empty();
  const std::vector<float> biases =
      has_bias ? model.tensor(name + ".bias", {size}) : std::vector<float>(size);
  auto layers = std::make_shared<HeadLayers>(*layers_);
  layers->at(layers->size() - 2).norm_epsilon = epsilon;
  HeadLayer& last = layers->back();
  for (std::size_t i = 0; i < last.weight.size(); ++i) {
    last.bias[i / size] += last.weight[i] * biases[i % size];
    last.weight[i] *= weights[i % size];
  }
  layers_ = std::move(layers);
}

Head Head::of_tokens(const Model& model, std::span<const Token> ids) {
  HeadLayer layer{.weight = {}, .bias = std::vector<float>(ids.size())};
  for (const Token id : ids) {
    check_token(id, model.info().vocabulary_size, "A label");
    std::ranges::copy(model.output_row(id), std::back_inserter(layer.weight));
  }
  return Head().add_layer(model, std::move(layer));
}

std::shared_ptr<const HeadLayers> Head::for_request() const {
  return is_on_device_ ? layers_ : nullptr;
}

std::size_t Head::width(const Model& model) const {
  return is_on_device_ ? layers_->back().bias.size() : model.info().hidden_size;
}

std::vector<double> Head::operator()(std::span<const float> given) const {
  std::vector<double> values(given.begin(), given.end());
  if (is_on_device_) return values;
  for (const HeadLayer& layer : *layers_) {
    std::vector<double> outputs;
    const float* row = layer.weight.data();
    for (const double bias : layer.bias) {
      const double sum = bias + weighted_sum(values, row);
      outputs.push_back(activated(sum, layer.activation));
      row += std::ssize(values);
    }
    values = std::move(outputs);
    if (layer.norm_epsilon) standardise(values, *layer.norm_epsilon);
  }
  return values;
}

std::vector<double> softmax(std::vector<double> logits) {
  const double largest = std::ranges::max(logits);
  for (double& value : logits) value = std::exp(value - largest);
  const double sum = std::accumulate(logits.begin(), logits.end(), 0.0);
  for (double& value : logits) value /= sum;
  return logits;
}

std::string advice_for(const Model& model) {
  if (model.info().is_served) return "On a server, prm takes format=qwen, trl or skywork.";
  const auto has = [&](const std::string& layer, int outputs) {
    return model.shape_of(layer + ".weight") == Model::Shape{outputs, model.info().hidden_size};
  };
  const bool reads_each_token = model.info().architecture.ends_with("ForTokenClassification");
  if (has("score.2", 2)) return "Its head fits prm with format=qwen.";
  if (has("v_head.summary", 1)) return "Its head fits prm with format=skywork.";
  if (has("score", 2) && reads_each_token) return "Its head fits prm with format=trl.";
  for (const char* layer : {"score", "value_head", "v_head", "reward_head", "classifier",
                            "classifier.out_proj", "score.2"}) {
    if (has(layer, 1) && !reads_each_token) return "Its head fits the reward model:MODEL.";
  }
  if (model.info().is_encoder) return "As a BERT, it can serve the reward relevance.";
  if (!model.info().writes_text) return "Use a model that docs/reference/reward-models.md lists.";
  return "As a language model, it can serve judge, confidence, or prm with format=math-shepherd, "
         "rlhflow or custom.";
}

}  // namespace rollmark
