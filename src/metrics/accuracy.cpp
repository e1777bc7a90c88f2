#include "metrics/accuracy.h"

#include <algorithm>

namespace rollmark {

double pass_at_k(int n, int correct, int k) {
  double all_wrong = 1;
  for (int drawn = 0; drawn < k; ++drawn) {
    all_wrong *= std::max(n - correct - drawn, 0) / static_cast<double>(n - drawn);
  }
  return 1 - all_wrong;
}

}  // namespace rollmark
