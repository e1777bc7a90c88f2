#pragma once

#include "device/batch.h"
#include "device/cpu/norm.h"

namespace rollmark::cpu {

/// The Gated DeltaNet blocks of one model, and their states.
class Recurrence {
 public:
  struct Weights {
    Weights(const RecurrentBlock& block, Products& products);

    /// The channels, the gates, the strengths and the steps.
    Linear projections;
    Linear output;
    /// Taps x channels.
    std::vector<float> convolution;
    std::vector<float> log_rates;
    std::vector<float> step_biases;
    Norm norm;
  };

  Recurrence(const RecurrentShape& shape, Products& products);
  ~Recurrence();

  std::size_t state_bytes() const;
  void prepare(const Batch& batch);
  void add_to(Matrix& state, Activations& input, const Weights& weights, int layer);

 private:
  class KeyHead;

  const RecurrentShape& shape_;
  ComputePool& pool_;
  /// Each has a part for each layer and key head.
  std::vector<Memory> states_;
  std::vector<StateRun> runs_;
  /// One for each worker.
  std::vector<KeyHead> heads_;
  Matrix projected_;
  Activations results_;
};

}  // namespace rollmark::cpu
