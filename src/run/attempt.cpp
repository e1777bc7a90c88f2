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
  InnerStop abandon(stop);
  start_ = Clock::now();
  parts_.observer.on_progress(progress_);
  try {
    for_each_index(pending_.size(), parts_.in_flight, abandon, [&](std::size_t place) {
      finish_problem(pending_[place], abandon.get_token());
    });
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
  store(index, parts_.make(row, std::move(earlier), stop));
}

void Attempt::store(std::size_t index, const GroupRecord& record) {
  const std::lock_guard lock(mutex_);
  parts_.log.append(index, record.lines);
  spent_.add(record.spent);
  if (Clock::now() - last_save_ > std::chrono::milliseconds(200)) save_spent();
  ++progress_.done;
  progress_.generated += record.generated;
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
