#include "commands/group_scorer.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/given_rollout.h"
#include "io/rollout_row.h"
#include "io/scored_row.h"
#include "metrics/drawn.h"

namespace rollmark {

struct GroupScorer::StartedGroup {
  ResponseSet::Rows given;
  /// One for each response, with the columns of its own row. An episode is read from its last part.
  std::vector<Group> responses{};
  /// What is being scored: each response alone or, for a judge of pairs, all together.
  std::vector<Group> scored{};
  std::vector<RewardSet::Pending> pending{};
};

std::vector<GroupRecord> GroupScorer::score(std::span<const std::size_t> indices,
                                            const std::stop_token& stop) const {
  std::vector<StartedGroup> waiting;
  for (const std::size_t index : indices) waiting.push_back(start(index, stop));
  std::vector<GroupRecord> records;
  records.reserve(waiting.size());
  for (StartedGroup& started : waiting) {
    const std::vector<Trajectory> scored = finish(started);
    records.push_back(at_place(started.given.place, [&] { return record_of(started, scored); }));
  }
  return records;
}

GroupScorer::StartedGroup GroupScorer::start(std::size_t index, const std::stop_token& stop) const {
  StartedGroup started{plan_.responses().at(index)};
  const bool are_rivals = rewards_.needs().rivals == Need::required;
  for (const auto& row : started.given.rows) {
    if (plan_.manifest().layout().has_parts && !is_last_part(*row)) continue;
    Group& response = started.responses.emplace_back(response_row(row, data_, rewards_.needs()));
    response.caller.stop = stop;
    if (are_rivals && !started.scored.empty()) {
      started.scored[0].trajectories.push_back(response.trajectories[0]);
    } else {
      started.scored.push_back(response);
    }
  }
  for (const Group& group : started.scored) started.pending.push_back(rewards_.start(group));
  return started;
}

std::vector<Trajectory> GroupScorer::finish(StartedGroup& started) const {
  std::vector<Trajectory> all;
  for (std::size_t i = 0; i < started.scored.size(); ++i) {
    rewards_.finish(std::move(started.pending[i]), started.scored[i]);
    std::ranges::move(started.scored[i].trajectories, std::back_inserter(all));
  }
  for (std::size_t i = 0; i < all.size(); ++i)
    add_kept_scores(*started.responses[i].columns, all[i]);
  add_advantages(plan_.manifest().config, all);
  return all;
}

void GroupScorer::add_kept_scores(const Json& row, Trajectory& trajectory) const {
  if (plan_.kept_verifiers().empty()) return;
  for (Score& score : scores_of(row.at("scores"))) {
    if (!plan_.kept_verifiers().contains(score.name)) continue;
    if (!score.value) trajectory.reward.reset();
    score.is_verdict = true;
    trajectory.scores.push_back(std::move(score));
  }
}

GroupRecord GroupScorer::record_of(const StartedGroup& started,
                                   const std::vector<Trajectory>& scored) const {
  const RowLayout layout = plan_.manifest().layout();
  const Json& id = *started.given.id;
  GroupRecord record{
      .lines = {.rollouts = "", .has_failure = std::ranges::any_of(scored, &Trajectory::failed)},
      .right = count_verdicts(true, scored),
      .wrong = count_verdicts(false, scored)};
  std::size_t sample = 0;
  for (const auto& given : started.given.rows) {
    if (sample == scored.size())
      fail(ErrorCode::input, "an episode lacks some of its parts. Give all of its rows.");
    const Trajectory& trajectory = scored[sample];
    Json row =
        with_scores_of(trajectory, keeps_its_form(*given, data_)
                                       ? *given
                                       : as_rollout(*given, id, data_, started.responses[sample]));
    row["id"] = id;
    row["sample"] = sample;
    if (layout.is_given) row[group_size_field] = scored.size();
    append_json(row, record.lines.rollouts);
    record.lines.rollouts += '\n';
    if (layout.has_parts && count_at(row, "/part") + 1 < count_at(row, "/parts")) continue;
    ++sample;
  }
  return record;
}

}  // namespace rollmark
