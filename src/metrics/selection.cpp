#include "metrics/selection.h"

#include <algorithm>
#include <cmath>

namespace rollmark {
namespace {

/// The ballots that give one answer.
struct Camp {
  const Ballot* first;
  int votes = 0;
  double weight = 0;
};

void join(const Ballot& ballot, std::vector<Camp>& camps, const SameAnswer& same) {
  if (!ballot.answer) return;
  auto camp = std::ranges::find_if(camps, [&](const Camp& other) {
    return other.first->answer == ballot.answer || same(*other.first->answer, *ballot.answer);
  });
  if (camp == camps.end()) camp = camps.insert(camp, {.first = &ballot});
  ++camp->votes;
  camp->weight += ballot.weight;
}

}  // namespace

std::vector<Choices> choices(std::span<const Ballot> ballots, std::span<const int> ks,
                             const SameAnswer& same) {
  std::vector<Choices> result;
  std::vector<Camp> camps;
  std::size_t seen = 0;
  for (const int k : ks) {
    for (; seen < std::min<std::size_t>(k, ballots.size()); ++seen)
      join(ballots[seen], camps, same);
    const auto winner_is_right = [&camps](auto count) {
      return !camps.empty() && std::ranges::max_element(camps, {}, count)->first->correct;
    };
    result.push_back({.best = std::ranges::max(ballots.first(seen), {}, &Ballot::score).correct,
                      .weighted = winner_is_right(&Camp::weight),
                      .majority = winner_is_right(&Camp::votes)});
  }
  return result;
}

Estimate share_of(double sum, double count) {
  constexpr double z = 1.959963984540054;
  const double share = sum / count;
  const double pull = z * z / count;
  const double middle = (share + pull / 2) / (1 + pull);
  const double reach =
      std::sqrt(pull * (std::max(share * (1 - share), 0.0) + pull / 4)) / (1 + pull);
  return {
      .value = share, .low = std::max(middle - reach, 0.0), .high = std::min(middle + reach, 1.0)};
}

}  // namespace rollmark
