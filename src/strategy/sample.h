#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "rollmark/engine.h"
#include "rollmark/trajectory.h"
#include "text/chat_format.h"

namespace rollmark {

/// What a strategy works with.
struct Policy {
  Engine& engine;
  const ChatFormat& chat;
  SamplingOptions sampling;
  std::uint64_t seed;
  int max_context;
  std::stop_token stop;
};

/// One independent rollout for each of the given sample numbers. A rollout that fails comes back
/// with the finish reason `error`; only cancellation throws.
std::vector<Trajectory> sample(const Policy& policy, const Problem& problem,
                               std::span<const int> numbers);

}  // namespace rollmark
