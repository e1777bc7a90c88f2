#include "device/cpu/compute_pool.h"

#include <hwy/cache_control.h>

#include <utility>

namespace rollmark::cpu {
namespace {

/// Waits for up to about a millisecond, and lets other threads have the core meanwhile.
template <typename Condition>
bool spin_until(const Condition& condition) {
  for (int round = 0; round < 400; ++round) {
    for (int look = 0; look < 50; ++look) {
      if (condition()) return true;
      hwy::Pause();
    }
    std::this_thread::yield();
  }
  return false;
}

}  // namespace

ComputePool::ComputePool(int threads) {
  for (int worker = 1; worker < threads; ++worker) {
    helpers_.emplace_back([this, worker](const std::stop_token& stop) { help(stop, worker); });
  }
}

ComputePool::~ComputePool() = default;

void ComputePool::run(int count, const Task& task) {
  const std::lock_guard turn(turn_);
  task_ = &task;
  count_ = count;
  unfinished_ = count;
  unclaimed_ = count;
  if (count > 1 && sleepers_ > 0) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
  work(0);
  // This waits for tasks, not for threads, so a helper that has no core delays nothing.
  while (!spin_until([this] { return unfinished_ == 0; })) {
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ComputePool::help(const std::stop_token& stop, int worker) {
  const auto has_work = [this] { return unclaimed_ > 0; };
  while (!stop.stop_requested()) {
    if (!spin_until(has_work)) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, stop, has_work);
      --sleepers_;
    }
    work(worker);
  }
}

void ComputePool::work(int worker) {
  for (int left = unclaimed_; left > 0; left = unclaimed_) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    // The claim keeps `run` from returning, so its task and count are safe to read.
    try {
      (*task_)(count_ - left, worker);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    --unfinished_;
  }
}

}  // namespace rollmark::cpu
