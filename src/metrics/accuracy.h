#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

namespace rollmark {

/// The chance that k of n rollouts, drawn without replacement, hold one of the `correct` ones.
double pass_at_k(int n, int correct, int k);

struct Ballot {
  /// Unset for a rollout with no answer, which does not vote.
  std::optional<std::string> answer;
  bool correct = false;
};

using SameAnswer = std::function<bool(const std::string&, const std::string&)>;

/// Whether the most frequent answer is correct. A tie goes to the answer seen first.
bool majority_is_correct(std::span<const Ballot> ballots, const SameAnswer& same);

}  // namespace rollmark
