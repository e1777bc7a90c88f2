#include "metrics/settled_vote.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace rollmark {
namespace {

/// The two answers get their share so far of the rollouts that are left. Under a uniform prior,
/// the first one's part of those is beta-binomial. A tie counts as half a loss. It must lead.
double chance_to_lose_lead(const VoteCount& count) {
  const int more = static_cast<int>(std::int64_t{count.left} * (count.first + count.second + 2) /
                                    (count.drawn + 2));
  const double first = count.first + 1;
  const double second = count.second + 1;
  double log_chance = 0;
  for (int i = 0; i < more; ++i) log_chance += std::log((second + i) / (first + second + i));
  double loss = 0;
  for (int won = 0; won <= more; ++won) {
    const int lead = count.first + won - count.second - (more - won);
    if (lead > 0) break;
    loss += std::exp(log_chance) / (lead == 0 ? 2 : 1);
    log_chance += std::log((more - won) * (first + won) / (won + 1) / (second + more - won - 1));
  }
  return loss;
}

bool is_settled(const VoteCount& count, double confidence) {
  const int lead = count.first - count.second;
  if (lead > count.left) return true;
  return lead > 0 && confidence < 1 && 1 - chance_to_lose_lead(count) >= confidence;
}

}  // namespace

int votes_to_settle(VoteCount count, double confidence) {
  const auto stays_open = [&](int more) {
    return !is_settled({count.first + more, count.second, count.drawn + more, count.left - more},
                       confidence);
  };
  const auto amounts = std::views::iota(0, count.left);
  return static_cast<int>(std::ranges::partition_point(amounts, stays_open) - amounts.begin());
}

}  // namespace rollmark
