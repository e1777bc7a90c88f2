#include "metrics/best_of_k.h"

#include <algorithm>

namespace rollmark {

double best_of_k(std::vector<Candidate> candidates, int k) {
  std::ranges::sort(candidates, std::greater(), &Candidate::reward);
  double left = static_cast<double>(candidates.size());
  const double drawn = std::min<double>(k, left);
  // The chance that no candidate so far was drawn.
  double none_yet = 1;
  double expected = 0;
  for (auto next = candidates.begin(); next != candidates.end() && none_yet > 0;) {
    const auto first = next;
    const double before = none_yet;
    double label_sum = 0;
    for (; next != candidates.end() && next->reward == first->reward; ++next, --left) {
      label_sum += next->label;
      none_yet *= std::max(left - drawn, 0.0) / left;
    }
    expected += (before - none_yet) * label_sum / static_cast<double>(next - first);
  }
  return expected;
}

}  // namespace rollmark
