#pragma once

#include <chrono>
#include <mutex>

#include "commands/progress_meter.h"
#include "run_folder/run_folder.h"

namespace rollmark {

/// One process's share of a run: it rolls out, scores and stores each problem that is not done.
class RunLoop {
 public:
  struct Parts {
    const RunObserver& observer;
    const ProblemSet& problems;
    const RunFolder& folder;
    RolloutLog& log;
    std::function<GroupRecord(const ProblemRow&, RolloutGroup earlier, const std::stop_token&)>
        make;
    /// Problems under way at once.
    std::size_t in_flight;
    /// See `ProgressMeter::Work`.
    std::int64_t most_group_tokens;
    std::function<std::int64_t()> sampled_tokens;
  };

  explicit RunLoop(const Parts& parts);

  bool has_work() const { return !pending_.empty(); }
  void run(const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;

  void finish_problem(std::size_t index, const std::stop_token& stop);
  void store(std::size_t index, const GroupRecord& record);
  void save_cost();

  Parts parts_;
  std::vector<std::size_t> pending_;

  std::optional<ProgressMeter> meter_;

  /// Guards the log and all below.
  std::mutex mutex_;
  Clock::time_point last_save_;
  RunCost cost_;
};

}  // namespace rollmark
