#pragma once

#include <span>
#include <vector>

#include "rollout/text_chat.h"
#include "strategy/rollout.h"

namespace rollmark {

/// One independent rollout for each of the given sample numbers. A rollout that fails comes back
/// with the finish reason `error`; only what ends the job throws.
std::vector<Trajectory> sample(const Policy& policy, const Problem& problem,
                               std::span<const int> numbers);

/// A chat API as the policy.
struct TextPolicy {
  TextChat& chat;
  SamplingOptions sampling;
  /// See `GenerateRequest::group`. It also names the random stream.
  std::uint64_t group;
  std::stop_token stop;
};

/// As `sample`, but the rollouts have no token ids.
std::vector<Trajectory> sample_texts(const TextPolicy& policy, const Problem& problem,
                                     std::span<const int> numbers);

}  // namespace rollmark
