#include "run/attempt.h"

#include "core/fail.h"
#include "core/workers.h"

namespace rollmark {

Attempt::Attempt(const Parts& parts) : parts_(parts), spent_(read_spent(parts.folder.path())) {
  for (std::size_t index = 0; index < parts.problems.size(); ++index) {
    if (!parts.log.is_done(index)) pending_.push_back(index);
  }
  progress_.problems = std::ssize(parts.problems);
  progress_.done = progress_.problems - std::ssize(pending_);
}

void Attempt::run(const std::stop_token& stop) {
  std::stop_source abandon;
  const std::stop_callback forward(stop, [&abandon] { abandon.request_stop(); });
  start_ = Clock::now();
  parts_.observer.on_progress(progress_);
  try {
    for_each_index(
        pending_.size(), problems_in_flight(parts_.config, parts_.problems.kind()), abandon,
        [&](std::size_t place) { finish_problem(pending_[place], abandon.get_token()); });
  } catch (const Error& error) {
    if (ends_the_job(error)) save_spent();
    throw;
  }
  save_spent();
}

void Attempt::finish_problem(std::size_t index, const std::stop_token& stop) {
  const ProblemRow row = parts_.problems.at(index);
  std::unique_lock lock(mutex_);
  SteppedGroup earlier = parts_.log.read(index);
  lock.unlock();

  // A group with steps is made anew, and any other keeps its rollouts.
  const std::int64_t kept = earlier.marks.empty() ? generated_tokens(earlier) : 0;
  const SteppedGroup group = parts_.maker.make(parts_.config, row, std::move(earlier), stop);
  store(index, row, group, generated_tokens(group) - kept);
}

void Attempt::store(std::size_t index, const ProblemRow& row, const SteppedGroup& group,
                    std::int64_t generated) {
  const std::lock_guard lock(mutex_);
  parts_.log.append(index, row, group);
  spent_.computed_tokens += group.policy.computed;
  for (const Trajectory& trajectory : group.trajectories) {
    if (group.marks.empty()) spent_.computed_tokens += trajectory.computed_tokens;
  }
  spent_.guide_tokens += group.guide.computed;
  spent_.guide_seconds += group.guide.seconds;
  if (Clock::now() - last_save_ > std::chrono::milliseconds(200)) save_spent();
  ++progress_.done;
  progress_.generated += generated;
  progress_.seconds = seconds();
  parts_.observer.on_progress(progress_);
}

void Attempt::save_spent() {
  Spent spent = spent_;
  spent.seconds += seconds();
  parts_.folder.write_spent(spent);
  last_save_ = Clock::now();
}

double Attempt::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

}  // namespace rollmark
