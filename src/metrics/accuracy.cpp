#include "metrics/accuracy.h"

#include <algorithm>
#include <vector>

namespace rollmark {

double pass_at_k(int n, int correct, int k) {
  double all_wrong = 1;
  for (int drawn = 0; drawn < k; ++drawn) {
    all_wrong *= std::max(n - correct - drawn, 0) / static_cast<double>(n - drawn);
  }
  return 1 - all_wrong;
}

bool majority_is_correct(std::span<const Ballot> ballots, const SameAnswer& same) {
  struct Camp {
    const std::string* answer;
    bool correct;
    int votes;
  };
  std::vector<Camp> camps;
  for (const Ballot& ballot : ballots) {
    if (!ballot.answer) continue;
    const std::string& answer = *ballot.answer;
    const auto camp = std::ranges::find_if(camps, [&](const Camp& other) {
      return *other.answer == answer || same(*other.answer, answer);
    });
    if (camp == camps.end()) {
      camps.push_back({.answer = &answer, .correct = ballot.correct, .votes = 1});
    } else {
      ++camp->votes;
    }
  }
  return !camps.empty() && std::ranges::max_element(camps, {}, &Camp::votes)->correct;
}

}  // namespace rollmark
