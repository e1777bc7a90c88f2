#pragma once

#include <vector>

#include "rollmark/problem.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// Scores responses. Thread-safe. A failure is a Score with the status `error`, never a number.
class Reward {
 public:
  virtual ~Reward() = default;

  /// One score for each trajectory. They come together so that a model can share their prompt.
  virtual std::vector<Score> score(const Problem& problem,
                                   const std::vector<const Trajectory*>& trajectories) const = 0;
};

}  // namespace rollmark
