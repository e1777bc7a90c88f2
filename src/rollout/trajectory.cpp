#include "rollmark/trajectory.h"

#include <algorithm>

namespace rollmark {

bool Trajectory::failed() const {
  const auto is_error = [](const Score& score) { return score.status == ScoreStatus::error; };
  return finish_reason == FinishReason::error || std::ranges::any_of(scores, is_error);
}

std::optional<bool> Trajectory::correct() const {
  std::optional<bool> is_right;
  for (const Score& score : scores) {
    if (!score.is_verdict) continue;
    if (!score.value) return std::nullopt;
    is_right = is_right.value_or(true) && score.raw.value_or(*score.value) == 1;
  }
  return is_right;
}

}  // namespace rollmark
