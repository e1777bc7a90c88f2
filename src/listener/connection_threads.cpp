#include "listener/connection_threads.h"

#include <system_error>

namespace rollmark::server {

bool ConnectionThreads::start(std::function<void()> connection) {
  const std::lock_guard lock(mutex_);
  if (open_ == most_) return false;
  try {
    if (open_ == threads_.size())
      threads_.emplace_back([this](const std::stop_token& closing) { serve(closing); });
  } catch (const std::system_error&) {
    return false;
  }
  ++open_;
  waiting_.push_back(std::move(connection));
  has_work_.notify_one();
  return true;
}

void ConnectionThreads::serve(const std::stop_token& closing) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, closing, [this] { return !waiting_.empty(); })) {
    const std::function<void()> connection = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    connection();
    lock.lock();
    --open_;
  }
}

}  // namespace rollmark::server
