#include "commands/progress_meter.h"

#include <condition_variable>
#include <numeric>

namespace rollmark {

ProgressMeter::ProgressMeter(const RunObserver& observer, Work work)
    : observer_(observer), work_(std::move(work)) {
  report();
  ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
}

void ProgressMeter::add(const GroupRecord& record) {
  const std::lock_guard lock(mutex_);
  ++finished_;
  generated_ += record.generated;
  right_ += record.right;
  wrong_ += record.wrong;
  report();
}

double ProgressMeter::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void ProgressMeter::tick(const std::stop_token& stop) try {
  std::condition_variable_any wakes;
  std::unique_lock lock(mutex_);
  const auto has_ended = [&] {
    return stop.stop_requested() || work_.done + finished_ == work_.problems;
  };
  while (!wakes.wait_for(lock, stop, std::chrono::seconds(1), has_ended)) report();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // An observer that throws does so again in `add`, where the run can end for it.
}

void ProgressMeter::report() const {
  Progress progress{.problems = work_.problems,
                    .done = work_.done + finished_,
                    .generated = std::max(generated_, work_.sampled_tokens()),
                    .seconds = seconds()};
  if (right_ + wrong_ > 0) progress.accuracy = right_ / (right_ + wrong_);
  if (progress.done < progress.problems) estimate_time_left(progress);
  observer_.on_progress(progress);
}

/// By tokens where there are any, since many groups run at once and finish late.
void ProgressMeter::estimate_time_left(Progress& progress) const {
  const auto open = static_cast<double>(progress.problems - progress.done);
  const auto sampled = static_cast<double>(progress.generated);
  if (sampled == 0) {
    if (finished_ > 0)
      progress.seconds_left = open * progress.seconds / static_cast<double>(finished_);
    return;
  }
  const auto limit = static_cast<double>(work_.most_group_tokens);
  double usual = limit;
  progress.is_upper_bound = finished_ == 0;
  if (finished_ > 0) {
    // Short groups finish first, so their mean is too low. With the open groups' tokens it is too
    // high.
    const auto finished = static_cast<double>(finished_);
    usual = std::midpoint(static_cast<double>(generated_) / finished,
                          std::min(sampled / finished, limit));
  }
  const double left = (open + static_cast<double>(finished_)) * usual - sampled;
  if (left > 0) progress.seconds_left = left * progress.seconds / sampled;
}

}  // namespace rollmark
