#pragma once

#include <future>
#include <stop_token>
#include <vector>

#include "rollmark/sequence.h"
#include "rollout/head_layers.h"
#include "rollout/usage_meter.h"

namespace rollmark {

enum class Readout {
  states,         ///< The last layer's state at each position, after any final norm.
  mean_state,     ///< One mean over the positions.
  max_state,      ///< One maximum for each dimension.
  best_logprobs,  ///< At each position, that of the likeliest next token.
};

/// What a reward model's head scores.
enum class HeadScope { sequence, tokens };

struct EvaluateRequest {
  std::vector<Token> tokens;
  /// Not empty, and rising.
  std::vector<int> positions;
  Readout readout = Readout::states;
  /// For an encoder that reads a pair: where the second text starts. 0 for a single text.
  int second_text = 0;
  Caller caller{};
  /// Its outputs replace the states. Only for that readout, and a model that `runs_heads`.
  std::shared_ptr<const HeadLayers> head{};
};

/// Reads a model's outputs for given tokens. Thread-safe.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Returns at once. The outputs come end to end, in the order of their positions.
  virtual std::future<std::vector<float>> evaluate(EvaluateRequest request) = 0;
};

}  // namespace rollmark
