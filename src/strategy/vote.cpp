#include "strategy/vote.h"

#include <algorithm>
#include <map>

#include "metrics/settled_vote.h"
#include "strategy/rounds.h"

namespace rollmark {
namespace {

VoteCount count_of(const std::map<std::string, int>& votes, int drawn, int most) {
  VoteCount count{.drawn = drawn, .left = most - drawn};
  for (const auto& [answer, own] : votes) {
    count.second = std::max(count.second, std::min(count.first, own));
    count.first = std::max(count.first, own);
  }
  return count;
}

}  // namespace

int first_votes(const RunConfig& config) {
  return votes_to_settle({.left = config.n}, config.search.vote_confidence);
}

RolloutGroup vote_group(const Task& task) {
  Rounds rounds(task);
  std::vector<std::optional<Vote>> answers;
  std::map<std::string, int> votes;
  for (int more = first_votes(task.config); more > 0;) {
    const std::span<const Trajectory> round = rounds.draw(more);
    for (const Trajectory& one : round) {
      if (const auto& answer = answers.emplace_back(task.vote_of(one))) ++votes[answer->key];
    }
    if (std::ranges::all_of(round, &Trajectory::failed)) break;
    more = votes_to_settle(count_of(votes, rounds.count(), task.config.n),
                           task.config.search.vote_confidence);
  }
  RolloutGroup group = std::move(rounds).finish();
  for (Trajectory& one : group.trajectories) {
    const std::optional<Vote>& vote = answers[one.sample];
    DrawRecord& draw = one.draw.value();
    draw.votes = vote ? votes[vote->key] : 0;
    if (vote) draw.answer = vote->answer;
  }
  return group;
}

}  // namespace rollmark
