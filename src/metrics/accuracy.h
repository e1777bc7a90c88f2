#pragma once

#include <optional>
#include <string>

namespace rollmark {

/// The chance that k of n rollouts, drawn without replacement, hold one of the `correct` ones.
double pass_at_k(int n, int correct, int k);

struct Vote {
  /// The same for all answers of one value.
  std::string key;
  /// As it was written. Unset where it is the whole response.
  std::optional<std::string> answer{};
};

struct Ballot {
  /// The same for all answers of one value. Unset for a rollout with no answer, which does not
  /// vote.
  std::optional<std::string> key;
  bool correct = false;
  /// The guide's, and what it counts for in a weighted vote.
  double score = 0;
  double weight = 0;
  /// No verdict had a part in its being drawn.
  bool is_unbiased = true;
};

}  // namespace rollmark
