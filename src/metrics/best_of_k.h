#pragma once

#include <vector>

namespace rollmark {

struct Candidate {
  double reward;
  double label;
};

/// The expected label of the one with the highest reward among k of the candidates, drawn without
/// replacement. A tie is settled at random. With fewer than k, all are drawn.
double best_of_k(std::vector<Candidate> candidates, int k);

}  // namespace rollmark
