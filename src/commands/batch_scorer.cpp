#include "commands/batch_scorer.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/columns.h"
#include "io/response_lists.h"
#include "io/rollout_row.h"
#include "io/scored_row.h"

namespace rollmark {

std::vector<Json> rows_to_print(Json row, const DataOptions& data) {
  std::vector<Json> rows = rows_of_list(row, data);
  // The last of its `messages` may be its response too.
  if (!rows.empty() && data.response_field.empty() && response_in(row, data)) rows.clear();
  for (std::size_t i = 0; rows.size() > 1 && i < rows.size(); ++i) rows[i].emplace("sample", i);
  if (rows.empty()) rows.push_back(std::move(row));
  return rows;
}

struct BatchScorer::StartedRow {
  const RawRow* raw;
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
    for (const RawRow& raw : batch)
      std::ranges::move(start_row(raw, stop), std::back_inserter(waiting));
  } catch (const Error& error) {
    if (ends_the_job(error)) throw;
    results.failure = error;
  }
  for (StartedRow& started : waiting) finish_row(started, results);
  return results;
}

std::vector<BatchScorer::StartedRow> BatchScorer::start_row(const RawRow& raw,
                                                            const std::stop_token& stop) const {
  Json whole = raw.parse();
  std::vector<StartedRow> started;
  try {
    for (Json& one : rows_to_print(std::move(whole), data_)) {
      const auto row = std::make_shared<Json>(std::move(one));
      started.push_back(
          {&raw, row, std::make_unique<Group>(response_row(row, data_, rewards_.needs())), {}});
    }
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", raw.place(), error.what());
  }
  for (StartedRow& one : started) {
    one.group->caller.stop = stop;
    one.pending = rewards_.start(*one.group);
  }
  return started;
}

void BatchScorer::finish_row(StartedRow& started, ScoredBatch& results) const {
  const RawRow& raw = *started.raw;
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
  if (trajectory.reward && is_last_part(row)) {
    results.reward_sum += *trajectory.reward;
    ++results.rewarded;
  }
  if (trajectory.reward || counts.failed++ > 0) return;
  counts.first_failure = fmt::format("{}: {}", raw.place(), first_error(trajectory));
}

}  // namespace rollmark
