#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>

#include "base/fail.h"

namespace rollmark {

/// A semaphore whose wait can be cancelled. It must outlive the places that it has given.
class Places {
 public:
  explicit Places(int count) : free_(count) {}

  /// The place is held while the result lives.
  std::shared_ptr<void> take(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!has_room_.wait(lock, stop, [this] { return free_ > 0; })) throw_if_stopped(stop);
    --free_;
    lock.unlock();
    return {nullptr, [this](void* /*nothing*/) {
              const std::lock_guard leaving(mutex_);
              ++free_;
              has_room_.notify_one();
            }};
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  int free_;
};

}  // namespace rollmark
