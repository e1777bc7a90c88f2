#include "metrics/settled_vote.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

namespace rollmark {

// A Beta's tail above 1/2 equals that of a fair coin's heads, in one toss more than there are
// votes.
double chance_of_lead(int first, int second) {
  const int tosses = first + second + 1;
  double log_term = -tosses * std::numbers::ln2;
  double doubt = 0;
  for (int heads = 0; heads <= second; ++heads) {
    doubt += std::exp(log_term);
    log_term += std::log(static_cast<double>(tosses - heads) / (heads + 1));
  }
  return 1 - doubt;
}

int votes_to_settle(VoteCount count, double confidence) {
  const auto stays_open = [&](int more) {
    const int lead = count.first + more - count.second;
    if (lead > count.left - more) return false;
    return lead == 0 || confidence == 1 ||
           chance_of_lead(count.first + more, count.second) < confidence;
  };
  const auto amounts = std::views::iota(0, count.left);
  return static_cast<int>(std::ranges::partition_point(amounts, stays_open) - amounts.begin());
}

}  // namespace rollmark
