#include "metrics/auroc.h"

#include <algorithm>

namespace rollmark {

std::optional<double> auroc_of(std::vector<ScoredLabel> items) {
  std::ranges::sort(items, {}, &ScoredLabel::score);
  double trues = 0;
  double falses = 0;
  double wins = 0;
  for (auto first = items.begin(); first != items.end();) {
    const auto end =
        std::ranges::upper_bound(first, items.end(), first->score, {}, &ScoredLabel::score);
    const auto tied_trues =
        static_cast<double>(std::ranges::count(first, end, true, &ScoredLabel::label));
    const double tied_falses = static_cast<double>(end - first) - tied_trues;
    wins += tied_trues * (falses + tied_falses / 2);
    trues += tied_trues;
    falses += tied_falses;
    first = end;
  }
  if (trues == 0 || falses == 0) return std::nullopt;
  return wins / (trues * falses);
}

}  // namespace rollmark
