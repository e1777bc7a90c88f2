#pragma once

#include <chrono>
#include <mutex>
#include <thread>

#include "commands/group_record.h"

namespace rollmark {

/// Tells an observer how a run stands: after each group, and each second in between. Thread-safe.
class ProgressMeter {
 public:
  struct Work {
    std::int64_t problems;
    /// Those of an earlier attempt.
    std::int64_t done;
    /// What one group generates if all its responses reach their limit.
    std::int64_t most_group_tokens;
    /// Gives the tokens sampled so far, also for unfinished groups.
    std::function<std::int64_t()> sampled_tokens;
  };

  ProgressMeter(const RunObserver& observer, Work work);

  void add(const GroupRecord& record);
  double seconds() const;

 private:
  void tick(const std::stop_token& stop);
  void report() const;
  void estimate_time_left(Progress& progress) const;

  const RunObserver& observer_;
  Work work_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();

  std::mutex mutex_;
  /// These are of the groups that this attempt has finished.
  std::int64_t finished_ = 0;
  std::int64_t generated_ = 0;
  double right_ = 0;
  double wrong_ = 0;

  std::jthread ticker_;
};

}  // namespace rollmark
