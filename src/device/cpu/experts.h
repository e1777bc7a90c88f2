#pragma once

#include "device/cpu/feed_forward.h"
#include "device/cpu/norm.h"

namespace rollmark::cpu {

/// The expert blocks of one model. An expert takes all its rows in one product. A row gets its
/// experts' results in the order of their numbers, so its bits do not depend on the batch.
class Experts {
 public:
  struct Weights {
    Norm norm;
    Linear router;
    std::vector<FeedForward> experts;
    int chosen;
    bool renormalises;
  };

  explicit Experts(Products& products);

  Weights load(const ExpertsBlock& block, const NormBlock& norm);
  void add_to(Matrix& state, const Weights& weights);

 private:
  struct Share {
    int row;
    float weight;
  };

  void route(const Matrix& state, const Weights& weights);
  void choose(int row, const Weights& weights);
  void run(const FeedForward& expert, std::span<const Share> shares, Matrix& state);

  Products& products_;
  /// The router's, since a rounding error there can choose another expert.
  Products exact_products_;
  Matrix normed_;
  Activations exact_input_{Dtype::f32};
  Matrix likelihoods_;
  /// By expert.
  std::vector<std::vector<Share>> shares_;
  Activations input_;
  Activations inner_;
  Matrix results_;
};

}  // namespace rollmark::cpu
