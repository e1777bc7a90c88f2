// Choosing one answer among a problem's rollouts.
#pragma once

#include <span>
#include <vector>

#include "metrics/accuracy.h"
#include "rollmark/runner.h"

namespace rollmark {

/// Whether each rule's choice is right. A tie goes to the one seen first.
struct Choices {
  bool best = false;
  bool weighted = false;
  bool majority = false;
};

/// For each k, the choices among the first k ballots, or among all if there are fewer.
std::vector<Choices> choices(std::span<const Ballot> ballots, std::span<const int> ks);

/// The mean of values from 0 to 1, with Wilson's 95% interval. There must be at least one.
Estimate share_of(double sum, double count);

}  // namespace rollmark
