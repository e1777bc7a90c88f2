#include "metrics/selection.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace rollmark {
namespace {

/// The ballots that give one value.
struct Camp {
  bool first_is_right = false;
  int votes = 0;
  int right_votes = 0;
  double weight = 0;

  /// Verdicts on one value can differ by its form, as those on 42 and 6 x 7 do.
  bool is_right() const {
    return 2 * right_votes == votes ? first_is_right : 2 * right_votes > votes;
  }
};

class Poll {
 public:
  void add(const Ballot& ballot) {
    if (!ballot.key) return;
    const auto [place, is_new] = places_.try_emplace(*ballot.key, camps_.size());
    if (is_new) camps_.push_back({.first_is_right = ballot.correct});
    Camp& camp = camps_[place->second];
    ++camp.votes;
    camp.right_votes += ballot.correct ? 1 : 0;
    camp.weight += ballot.weight;
  }

  bool winner_is_right(auto count) const {
    return !camps_.empty() && std::ranges::max_element(camps_, {}, count)->is_right();
  }

 private:
  /// In the order of their first ballots.
  std::vector<Camp> camps_;
  std::unordered_map<std::string_view, std::size_t> places_;
};

}  // namespace

std::vector<Choices> choices(std::span<const Ballot> ballots, std::span<const int> ks) {
  std::vector<Choices> result;
  Poll poll;
  std::size_t seen = 0;
  for (const int k : ks) {
    for (; seen < std::min<std::size_t>(k, ballots.size()); ++seen) poll.add(ballots[seen]);
    result.push_back({.best = std::ranges::max(ballots.first(seen), {}, &Ballot::score).correct,
                      .weighted = poll.winner_is_right(&Camp::weight),
                      .majority = poll.winner_is_right(&Camp::votes)});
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
