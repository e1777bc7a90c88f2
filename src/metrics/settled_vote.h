#pragma once

namespace rollmark {

struct VoteCount {
  /// The votes of the two commonest answers.
  int first = 0;
  int second = 0;
  /// Rollouts so far, whatever they gave, and those that may still come.
  int drawn = 0;
  int left = 0;
};

/// The fewest further votes that could settle the vote. It is settled, and this is 0, once the
/// leader would still lead after all rollouts with a chance of `confidence`.
int votes_to_settle(VoteCount count, double confidence);

}  // namespace rollmark
