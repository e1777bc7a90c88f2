#include "device/cpu/compute_pool.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <utility>

#include "device/batch.h"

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

ComputePool::ComputePool(int threads) : shares_(threads) {
  for (int worker = 1; worker < threads; ++worker) {
    helpers_.emplace_back([this, worker](const std::stop_token& stop) { help(stop, worker); });
  }
}

ComputePool::~ComputePool() = default;

void ComputePool::run(int count, const Task& task) {
  const std::lock_guard turn(turn_);
  if (count == 1) return task(0, 0);
  task_ = &task;
  unfinished_ = count;
  int start = 0;
  for (int worker = 0; worker < threads(); ++worker) {
    const int size = divide_up(count - start, threads() - worker);
    start += size;
    shares_[worker].end = start;
    shares_[worker].unclaimed = size;
  }
  ++round_;
  if (sleepers_ > 0) {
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
  unsigned last_round = 0;
  const auto has_work = [&] { return round_ != last_round; };
  while (!stop.stop_requested()) {
    if (!spin_until(has_work)) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, stop, has_work);
      --sleepers_;
    }
    last_round = round_;
    work(worker);
  }
}

void ComputePool::work(int worker) {
  for (int i = 0; i < threads(); ++i) {
    const int done = work_on(shares_[(worker + i) % threads()], worker);
    if (done > 0) unfinished_ -= done;
  }
}

int ComputePool::work_on(Share& share, int worker) {
  int done = 0;
  for (int left = share.unclaimed; left > 0; left = share.unclaimed) {
    if (!share.unclaimed.compare_exchange_weak(left, left - 1)) continue;
    // The claim keeps `run` from returning, so its task and the share's end are safe to read.
    try {
      (*task_)(share.end - left, worker);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    ++done;
  }
  return done;
}

void for_each_row(ComputePool& pool, int rows, const std::function<void(int)>& work) {
  constexpr int rows_each = 8;
  pool.run(divide_up(rows, rows_each), [&](int task, int /*worker*/) {
    const int end = std::min((task + 1) * rows_each, rows);
    for (int index = task * rows_each; index < end; ++index) work(index);
  });
}

}  // namespace rollmark::cpu
