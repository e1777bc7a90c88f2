#pragma once

#include <chrono>
#include <mutex>

#include "commands/group_record.h"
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
  };

  explicit RunLoop(const Parts& parts);

  bool has_work() const { return !pending_.empty(); }
  void run(const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;

  void finish_problem(std::size_t index, const std::stop_token& stop);
  void store(std::size_t index, const GroupRecord& record);
  void save_cost();
  double seconds() const;

  Parts parts_;
  std::vector<std::size_t> pending_;

  /// Guards the log, the observer and all below.
  std::mutex mutex_;
  Clock::time_point start_;
  Clock::time_point last_save_;
  RunCost cost_;
  Progress progress_;
};

}  // namespace rollmark
