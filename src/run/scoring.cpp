#include "run/scoring.h"

#include <deque>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/machine.h"
#include "io/columns.h"
#include "io/rows.h"
#include "io/scored_row.h"
#include "reward/reward_set.h"
#include "run/ordered_work.h"

namespace rollmark {
namespace {

constexpr std::size_t batch_bytes = 1 << 17;
constexpr std::size_t batch_rows = 256;
constexpr std::size_t rows_to_find_columns = 100;

/// Scored rows, and their share of the summary.
struct Results {
  std::string lines;
  ScoreSummary counts;
  double reward_sum = 0;
  /// A broken row ends the batch, and is reported after the rows before it are written.
  std::exception_ptr failure;
};

class Scoring {
 public:
  Scoring(const RunConfig& config, const Runner::Output& output)
      : data_(config.data),
        rewards_(config.rewards.empty() ? std::vector<std::string>{"math"} : config.rewards),
        reader_(config.data),
        output_(output) {
    if (rewards_.errors("").empty())
      fail(ErrorCode::usage, "score needs a --reward other than none.");
    check_columns();
  }

  Work next_batch() {
    if (read_failure_ && looked_at_.empty()) std::rethrow_exception(read_failure_);
    std::vector<RawRow> batch;
    std::size_t bytes = 0;
    for (RawRow row; bytes < batch_bytes && batch.size() < batch_rows;) {
      // What a pipe has sent is answered before more is waited for.
      if (!batch.empty() && looked_at_.empty() && !reader_.is_ready()) break;
      if (!next_row(row)) break;
      if (row.index % data_.shard.count != data_.shard.index) continue;
      bytes += row.json.size();
      batch.push_back(std::move(row));
    }
    if (batch.empty() && !read_failure_) return nullptr;
    return [this, batch = std::move(batch)]() -> Delivery {
      return [this, results = score(batch)] { deliver(results); };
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
    bool has_reference = !rewards_.verifier();
    for (RawRow raw; looked_at_.size() < rows_to_find_columns && read(raw);) {
      looked_at_.push_back(raw);
      const Json row = raw.parse();
      has_response |= at_place(raw.place(), [&] { return has_response_column(row, data_); });
      has_reference |= has_column(row, Meaning::reference, data_.reference_field);
      if (has_response && has_reference) return;
    }
    if (looked_at_.empty()) return;
    at_place(looked_at_[0].place(), [&] {
      const Json row = looked_at_[0].parse();
      if (!has_response) fail_for_missing(row, Meaning::response, data_.response_field);
      fail_for_missing(row, Meaning::reference, data_.reference_field);
    });
  }

  Results score(const std::vector<RawRow>& batch) const {
    Results results;
    try {
      for (const RawRow& raw : batch) score_row(raw, results);
    } catch (const Error&) {
      results.failure = std::current_exception();
    }
    return results;
  }

  ResponseRow read_response(const RawRow& raw, const Json& row) const {
    try {
      return response_row(row, data_);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", raw.place(), error.what());
    }
  }

  void score_row(const RawRow& raw, Results& results) const {
    Json row = raw.parse();
    auto [problem, trajectory] = read_response(raw, row);
    rewards_.score(problem, {&trajectory, 1});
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
    const auto error = std::ranges::find(trajectory.scores, ScoreStatus::error, &Score::status);
    counts.first_failure = fmt::format("{}: {}", raw.place(), error->reason);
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
  const RewardSet rewards_;

  RowReader reader_;
  std::deque<RawRow> looked_at_;
  std::exception_ptr read_failure_;

  const Runner::Output& output_;
  ScoreSummary summary_;
  double reward_sum_ = 0;
};

}  // namespace

ScoreSummary score_rows(const RunConfig& config, const Runner::Output& output,
                        const std::stop_token& stop) {
  Scoring scoring(config, output);
  const int threads = config.engine.threads != 0 ? config.engine.threads : cores_allowed();
  work_in_order(threads, [&scoring] { return scoring.next_batch(); }, stop);
  return scoring.summary();
}

}  // namespace rollmark
