#include "base/ordered_work.h"

#include <condition_variable>
#include <map>
#include <mutex>

#include "base/fail.h"
#include "base/workers.h"

namespace rollmark {
namespace {

constexpr std::size_t jobs_for_each_thread = 4;

Delivery rethrowing() {
  return [failure = std::current_exception()] { std::rethrow_exception(failure); };
}

class Line {
 public:
  Line(int threads, const std::function<Work()>& next, std::stop_token stop)
      : most_waiting_(threads * jobs_for_each_thread), next_(next), stop_(std::move(stop)) {}

  void serve() {
    while (true) {
      const auto [ticket, work] = take();
      if (!work) return;
      Delivery delivery;
      try {
        delivery = work(stop_);
      } catch (...) {
        delivery = rethrowing();
      }
      deliver(ticket, std::move(delivery));
    }
  }

 private:
  std::pair<std::size_t, Work> take() {
    const std::lock_guard lock(taking_);
    throw_if_stopped(stop_);
    Work work;
    try {
      if (!has_ended_) work = next_();
      has_ended_ = !work;
    } catch (...) {
      has_ended_ = true;
      work = [delivery = rethrowing()](const std::stop_token&) { return delivery; };
    }
    return {taken_++, std::move(work)};
  }

  /// Whoever brings the job that is due also delivers those that waited for it.
  void deliver(std::size_t ticket, Delivery delivery) {
    std::unique_lock lock(delivering_);
    has_room_.wait(lock, stop_, [&] { return ticket < due_ + most_waiting_; });
    waiting_[ticket] = std::move(delivery);
    while (auto entry = waiting_.extract(due_)) {
      lock.unlock();
      entry.mapped()();
      entry = {};
      lock.lock();
      ++due_;
      has_room_.notify_all();
    }
  }

  std::size_t most_waiting_;
  const std::function<Work()>& next_;
  std::stop_token stop_;

  std::mutex taking_;
  std::size_t taken_ = 0;
  bool has_ended_ = false;

  std::mutex delivering_;
  std::condition_variable_any has_room_;
  std::map<std::size_t, Delivery> waiting_;
  std::size_t due_ = 0;
};

}  // namespace

void work_in_order(int threads, const std::function<Work()>& next, const std::stop_token& stop) {
  InnerStop abandon(stop);
  Line line(threads, next, abandon.get_token());
  for_each_index(threads, threads, abandon, [&](std::size_t) { line.serve(); });
}

}  // namespace rollmark
