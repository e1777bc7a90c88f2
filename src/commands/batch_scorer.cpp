#include "commands/batch_scorer.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/columns.h"
#include "io/scored_row.h"

namespace rollmark {

struct BatchScorer::StartedRow {
  std::shared_ptr<Json> row;
  std::unique_ptr<Group> group;
  RewardSet::Pending pending;
};

ScoredBatch BatchScorer::score(std::span<const RawRow> batch, const std::stop_token& stop) const {
  ScoredBatch results;
  std::vector<StartedRow> waiting;
  try {
    std::unique_lock turn(starting_, std::defer_lock);
    if (rewards_.needs().waits) turn.lock();
    for (const RawRow& raw : batch) waiting.push_back(start_row(raw, stop));
  } catch (const Error& error) {
    if (ends_the_job(error)) throw;
    results.failure = error;
  }
  for (std::size_t i = 0; i < waiting.size(); ++i) finish_row(batch[i], waiting[i], results);
  return results;
}

BatchScorer::StartedRow BatchScorer::start_row(const RawRow& raw,
                                               const std::stop_token& stop) const {
  StartedRow started{.row = std::make_shared<Json>(raw.parse()), .group = {}, .pending = {}};
  try {
    started.group = std::make_unique<Group>(response_row(started.row, data_, rewards_.needs()));
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", raw.place(), error.what());
  }
  started.group->caller.stop = stop;
  started.pending = rewards_.start(*started.group);
  return started;
}

void BatchScorer::finish_row(const RawRow& raw, StartedRow& started, ScoredBatch& results) const {
  rewards_.finish(std::move(started.pending), *started.group);
  Json& row = *started.row;
  Trajectory& trajectory = started.group->trajectories[0];
  if (!trajectory.error.empty())
    trajectory.scores = rewards_.errors(*started.group, trajectory.error);
  // Shards could not be put together again without the rows' numbers.
  if (data_.shard.count > 1 && !find_column(row, Meaning::id, data_.id_field))
    row["id"] = raw.index;
  note_scored_column(row, data_);
  add_scores(row, trajectory);
  append_json(row, results.lines);
  results.lines += '\n';

  ScoreSummary& counts = results.counts;
  ++counts.rows;
  results.reward_sum += trajectory.reward.value_or(0);
  if (trajectory.reward || counts.failed++ > 0) return;
  counts.first_failure = fmt::format("{}: {}", raw.place(), first_error(trajectory));
}

}  // namespace rollmark
