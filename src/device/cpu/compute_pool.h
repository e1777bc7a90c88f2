#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "device/cpu/memory.h"

namespace rollmark::cpu {

/// Runs many short tasks on all cores. A pass through a model calls `run` hundreds of times, so
/// idle threads spin for a moment before they sleep.
class ComputePool {
 public:
  /// `worker` is below `threads()`, and no two running tasks have the same one.
  using Task = std::function<void(int index, int worker)>;

  /// The caller of `run` counts as one of the threads.
  explicit ComputePool(int threads);
  ~ComputePool();

  int threads() const { return static_cast<int>(shares_.size()); }

  /// Calls `task` for each index below `count`, waits for all, and rethrows the first exception.
  /// Callers take turns; a task must not call it. Each thread starts on a range of its own, in
  /// order, so a task may fetch the data of the next index.
  void run(int count, const Task& task);

 private:
  /// The indices below `end` that no thread has started.
  struct alignas(cache_line) Share {
    std::atomic<int> unclaimed = 0;
    int end = 0;
  };

  void help(const std::stop_token& stop, int worker);
  void work(int worker);
  int work_on(Share& share, int worker);

  std::mutex turn_;
  const Task* task_ = nullptr;
  std::vector<Share> shares_;
  std::atomic<unsigned> round_ = 0;
  std::atomic<int> unfinished_ = 0;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::atomic<int> sleepers_ = 0;
  std::exception_ptr failure_;

  std::vector<std::jthread> helpers_;
};

/// Calls `work` for each row's index, on all threads.
void for_each_row(ComputePool& pool, int rows, const std::function<void(int)>& work);

}  // namespace rollmark::cpu
