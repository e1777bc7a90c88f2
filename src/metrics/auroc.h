#pragma once

#include <optional>
#include <vector>

namespace rollmark {

struct ScoredLabel {
  double score;
  bool label;
};

/// The chance that a true one outranks a false one. A tie counts as a half. Unset without both.
std::optional<double> auroc_of(std::vector<ScoredLabel> items);

}  // namespace rollmark
