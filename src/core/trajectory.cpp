#include "rollmark/trajectory.h"

#include <algorithm>

namespace rollmark {

bool Trajectory::failed() const {
  const auto is_error = [](const Score& score) { return score.status == ScoreStatus::error; };
  return finish_reason == FinishReason::error || std::ranges::any_of(scores, is_error);
}

}  // namespace rollmark
