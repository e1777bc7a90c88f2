#include "run/scoring.h"

#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/machine.h"
#include "io/columns.h"
#include "io/rows.h"
#include "io/scored_row.h"
#include "run/model_store.h"
#include "run/ordered_work.h"

namespace rollmark {
namespace {

constexpr std::size_t batch_bytes = 1 << 17;
constexpr std::size_t batch_rows = 256;
/// Where rows wait for a model: fewer, so that they come out sooner, and however long they are.
constexpr std::size_t slow_batch_bytes = 1 << 22;
constexpr std::size_t slow_batch_rows = 32;
constexpr int slow_batches = 8;
constexpr std::size_t rows_to_find_columns = 100;

/// Scored rows, and their share of the summary.
struct Results {
  std::string lines;
  ScoreSummary counts;
  double reward_sum = 0;
  /// A broken row ends the batch, and is reported after the rows before it are written.
  std::exception_ptr failure;
};

struct StartedRow {
  std::shared_ptr<Json> row;
  std::unique_ptr<Group> group;
  RewardSet::Pending pending;
};

class Scoring {
 public:
  Scoring(const RunConfig& config, const RewardSet& rewards, const Runner::Output& output)
      : data_(config.data), rewards_(rewards), reader_(config.data), output_(output) {
    check_columns();
  }

  Work next_batch() {
    if (read_failure_ && looked_at_.empty()) std::rethrow_exception(read_failure_);
    std::vector<RawRow> batch;
    std::size_t bytes = 0;
    const bool waits = rewards_.needs().waits;
    const std::size_t most_bytes = waits ? slow_batch_bytes : batch_bytes;
    const std::size_t most_rows = waits ? slow_batch_rows : batch_rows;
    for (RawRow row; bytes < most_bytes && batch.size() < most_rows;) {
      // What a pipe has sent is answered before more is waited for.
      if (!batch.empty() && looked_at_.empty() && !reader_.is_ready()) break;
      if (!next_row(row)) break;
      if (row.index % data_.shard.count != data_.shard.index) continue;
      bytes += row.json.size();
      batch.push_back(std::move(row));
    }
    if (batch.empty() && !read_failure_) return nullptr;
    return [this, batch = std::move(batch)](const std::stop_token& stop) -> Delivery {
      return [this, results = score(batch, stop)] { deliver(results); };
    };
  }

  ScoreSummary summary() {
    const std::int64_t scored = summary_.rows - summary_.failed;
    if (scored > 0) summary_.mean_reward = reward_sum_ / static_cast<double>(scored);
    return summary_;
  }

 private:
  bool read(RawRow& row) {
    try {
      return !read_failure_ && reader_.next(row);
    } catch (const Error&) {
      read_failure_ = std::current_exception();
      return false;
    }
  }

  bool next_row(RawRow& row) {
    if (looked_at_.empty()) return read(row);
    row = std::move(looked_at_.front());
    looked_at_.pop_front();
    return true;
  }

  /// A row with no response fails alone. But where the first rows all lack the column, its name is
  /// the fault.
  void check_columns() {
    bool has_response = false;
    bool has_id = data_.id_field.empty();
    bool has_prompt = rewards_.needs().prompt != Need::required;
    bool has_reference = rewards_.needs().reference != Need::required;
    for (RawRow raw; looked_at_.size() < rows_to_find_columns && read(raw);) {
      looked_at_.push_back(raw);
      const Json row = raw.parse();
      has_response |= at_place(raw.place(), [&] { return has_response_column(row, data_); });
      has_reference |= has_column(row, Meaning::reference, data_.reference_field);
      has_prompt |= has_column(row, Meaning::prompt, data_.prompt_field);
      has_id |= has_column(row, Meaning::id, data_.id_field);
      if (has_response && has_prompt && has_reference && has_id) return;
    }
    if (looked_at_.empty()) return;
    at_place(looked_at_[0].place(), [&] {
      const Json row = looked_at_[0].parse();
      if (!has_response) fail_for_missing(row, Meaning::response, data_.response_field);
      if (!has_id) fail_for_missing(row, Meaning::id, data_.id_field);
      if (!has_prompt) fail_for_missing(row, Meaning::prompt, data_.prompt_field);
      fail_for_missing(row, Meaning::reference, data_.reference_field);
    });
  }

  Results score(const std::vector<RawRow>& batch, const std::stop_token& stop) const {
    Results results;
    std::vector<StartedRow> waiting;
    try {
      std::unique_lock turn(starting_, std::defer_lock);
      if (rewards_.needs().waits) turn.lock();
      for (const RawRow& raw : batch) {
        StartedRow started = start_row(raw, stop);
        if (rewards_.needs().waits) {
          waiting.push_back(std::move(started));
        } else {
          finish_row(raw, started, results);
        }
      }
    } catch (const Error&) {
      results.failure = std::current_exception();
    }
    for (std::size_t i = 0; i < waiting.size(); ++i) finish_row(batch[i], waiting[i], results);
    return results;
  }

  StartedRow start_row(const RawRow& raw, const std::stop_token& stop) const {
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

  void finish_row(const RawRow& raw, StartedRow& started, Results& results) const {
    rewards_.finish(std::move(started.pending), *started.group);
    Json& row = *started.row;
    Trajectory& trajectory = started.group->trajectories[0];
    if (!trajectory.error.empty()) trajectory.scores = rewards_.errors(trajectory.error);
    // Shards could not be put together again without the rows' numbers.
    if (data_.shard.count > 1 && !find_column(row, Meaning::id, data_.id_field))
      row["id"] = raw.index;
    add_scores(row, trajectory);
    append_json(row, results.lines);
    results.lines += '\n';

    ScoreSummary& counts = results.counts;
    ++counts.rows;
    results.reward_sum += trajectory.reward.value_or(0);
    if (trajectory.reward || counts.failed++ > 0) return;
    counts.first_failure = fmt::format("{}: {}", raw.place(), first_error(trajectory));
  }

  void deliver(const Results& results) {
    if (!results.lines.empty()) output_(results.lines);
    if (summary_.failed == 0) summary_.first_failure = results.counts.first_failure;
    summary_.rows += results.counts.rows;
    summary_.failed += results.counts.failed;
    reward_sum_ += results.reward_sum;
    if (results.failure) std::rethrow_exception(results.failure);
  }

  const DataOptions& data_;
  const RewardSet& rewards_;
  /// Batches join a model's queue whole, so the first is printed without waiting for the others.
  mutable std::mutex starting_;

  RowReader reader_;
  std::deque<RawRow> looked_at_;
  std::exception_ptr read_failure_;

  const Runner::Output& output_;
  ScoreSummary summary_;
  double reward_sum_ = 0;
};

}  // namespace

ScoreSummary score_rows(const RunConfig& config, const RunObserver& observer,
                        const Runner::Output& output, const std::stop_token& stop) {
  ModelStore models(config, stop, observer.on_note);
  const RewardSet rewards(config, models);
  refuse_pairs(rewards);
  Scoring scoring(config, rewards, output);
  models.load();
  work_in_order(
      scoring_threads(config, rewards), [&scoring] { return scoring.next_batch(); }, stop);
  return scoring.summary();
}

int scoring_threads(const RunConfig& config, const RewardSet& rewards) {
  if (rewards.needs().waits) return slow_batches;
  return config.engine.threads != 0 ? config.engine.threads : cores_allowed();
}

void refuse_pairs(const RewardSet& rewards) {
  if (rewards.needs().rivals != Need::required) return;
  fail(ErrorCode::usage,
       "pairs=true compares the responses of a group, and here each stands alone. Remove it.");
}

std::string first_error(const Trajectory& trajectory) {
  return std::ranges::find(trajectory.scores, ScoreStatus::error, &Score::status)->reason;
}

}  // namespace rollmark
