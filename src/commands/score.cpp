#include "commands/score.h"

#include <deque>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/machine.h"
#include "base/ordered_work.h"
#include "commands/remote_workers.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "io/data_files.h"
#include "io/rows.h"
#include "io/scored_row.h"
#include "reward/verifiers/task_kind.h"
#include "session/session.h"

namespace rollmark {
namespace {

constexpr std::size_t batch_bytes = 1 << 17;
constexpr std::size_t batch_rows = 256;
/// Where rows wait for a model: fewer, so that they come out sooner, and however long they are.
constexpr std::size_t slow_batch_bytes = 1 << 22;
constexpr std::size_t slow_batch_rows = 32;
constexpr int slow_batches = 8;
constexpr std::size_t rows_to_find_columns = 100;

bool can_be_read_twice(const DataOptions& data) {
  const auto is_file = [](const std::string& path) {
    return std::filesystem::is_regular_file(path);
  };
  return data.rows || std::ranges::all_of(find_data_files(data.paths), is_file);
}

class Scoring {
 public:
  Scoring(const RunConfig& config, const RewardSet& rewards, const Runner::Output& output,
          const RemoteWorkers* workers, const std::stop_token& stop)
      : data_(config.data),
        rewards_(rewards),
        scorer_(config.data, rewards),
        workers_(workers),
        threads_(scoring_threads(config, rewards)),
        reader_(config.data),
        output_(output) {
    refuse_pairs(rewards);
    check_columns(config.rewards.empty());
    check_coverage(config.rewards.empty(), stop);
  }

  ScoreSummary run(const std::stop_token& stop) {
    const auto threads = workers_ == nullptr ? threads_ : workers_->tasks_in_flight(threads_);
    work_in_order(static_cast<int>(threads), [this] { return next_batch(); }, stop);
    if (rewarded_ > 0) summary_.mean_reward = reward_sum_ / static_cast<double>(rewarded_);
    return summary_;
  }

 private:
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
      ScoredBatch scored =
          workers_ == nullptr ? scorer_.score(batch, stop) : workers_->score(batch, stop);
      return [this, results = std::move(scored)] { deliver(results); };
    };
  }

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

  Json first_response_of(const RawRow& raw) const {
    const Json row = raw.parse();
    return at_place(raw.place(), [&] { return rows_to_print(row, data_).front(); });
  }

  /// A row with no response fails alone. But where the first rows all lack the column, its name is
  /// the fault.
  void check_columns(bool is_default) {
    bool has_response = false;
    bool has_id = data_.id_field.empty();
    bool has_prompt = rewards_.needs().prompt != Need::required;
    bool has_reference = rewards_.needs().reference != Need::required && !is_default &&
                         (data_.reference_field.empty() || !rewards_.coverage().is_selective());
    for (RawRow raw; looked_at_.size() < rows_to_find_columns && read(raw);) {
      looked_at_.push_back(raw);
      const Json row = first_response_of(raw);
      has_response |= at_place(raw.place(), [&] { return has_response_column(row, data_); });
      has_reference |= has_column(row, Meaning::reference, data_.reference_field);
      has_reference |=
          is_default && data_.reference_field.empty() && !task_kind_of({row, nullptr}).empty();
      has_prompt |= has_column(row, Meaning::prompt, data_.prompt_field);
      has_id |= has_column(row, Meaning::id, data_.id_field);
      if (has_response && has_prompt && has_reference && has_id) return;
    }
    if (looked_at_.empty()) return;
    at_place(looked_at_[0].place(), [&] {
      const Json row = first_response_of(looked_at_[0]);
      if (!has_response) fail_for_missing(row, Meaning::response, data_.response_field);
      if (!has_id) fail_for_missing(row, Meaning::id, data_.id_field);
      if (!has_prompt) fail_for_missing(row, Meaning::prompt, data_.prompt_field);
      fail_for_missing(row, Meaning::reference, data_.reference_field);
    });
  }

  /// Reads the data a first time, unless it comes from a pipe. Where no reward is given, data that
  /// starts with math alone is not read twice, and a row with no reference fails by itself.
  void check_coverage(bool is_default, const std::stop_token& stop) const {
    if (!rewards_.coverage().is_selective() || !can_be_read_twice(data_)) return;
    CoverageCheck check(rewards_.coverage());
    try {
      RowReader reader(data_);
      for (RawRow raw; reader.next(raw);) {
        throw_if_stopped(stop);
        const auto row = std::make_shared<const Json>(raw.parse());
        check.add(*row, group_for(row, data_, {.reference = rewards_.needs().reference}).reference,
                  raw.place());
        if (is_default && raw.index == rows_to_find_columns && check.uses_only_first_part()) return;
      }
    } catch (const Error& error) {
      // The rows before a broken one are still scored.
      if (is_cancellation(error)) throw;
    }
    if (check.covers_any() && !(is_default && check.uses_only_first_part())) check.refuse_gaps();
  }

  void deliver(const ScoredBatch& results) {
    if (!results.lines.empty()) output_(results.lines);
    if (summary_.failed == 0) summary_.first_failure = results.counts.first_failure;
    summary_.rows += results.counts.rows;
    summary_.failed += results.counts.failed;
    reward_sum_ += results.reward_sum;
    rewarded_ += results.rewarded;
    if (results.failure) throw Error(*results.failure);
  }

  const DataOptions& data_;
  const RewardSet& rewards_;
  BatchScorer scorer_;
  const RemoteWorkers* workers_;
  std::size_t threads_;

  RowReader reader_;
  std::deque<RawRow> looked_at_;
  std::exception_ptr read_failure_;

  const Runner::Output& output_;
  ScoreSummary summary_;
  double reward_sum_ = 0;
  std::int64_t rewarded_ = 0;
};

}  // namespace

ScoreSummary score_rows(const RunConfig& config, const RunObserver& observer,
                        const Runner::Output& output, const std::stop_token& stop,
                        const RemoteWorkers* workers) {
  Session session(config, Session::Purpose::score, observer.on_note, stop);
  Scoring scoring(config, session.rewards(), output, workers, stop);
  if (workers == nullptr) session.load();
  return scoring.run(stop);
}

ScoreSummary score_rows(const RunConfig& config, const RewardSet& rewards,
                        const Runner::Output& output, const std::stop_token& stop) {
  return Scoring(config, rewards, output, nullptr, stop).run(stop);
}

RunConfig with_some_reward(RunConfig config) {
  if (!config.rewards.empty() &&
      std::ranges::count(config.rewards, "none") == std::ssize(config.rewards)) {
    fail(ErrorCode::usage, "There is nothing to score with. Give a --reward other than none.");
  }
  return config;
}

int scoring_threads(const RunConfig& config, const RewardSet& rewards) {
  if (rewards.needs().waits) return slow_batches;
  return config.engine.threads != 0 ? config.engine.threads : cores_allowed();
}

}  // namespace rollmark
