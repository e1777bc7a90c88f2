#include "commands/run_loop.h"

#include "base/fail.h"
#include "base/workers.h"

namespace rollmark {

RunLoop::RunLoop(const Parts& parts) : parts_(parts), cost_(read_cost(parts.folder.path())) {
  for (std::size_t index = 0; index < parts.problems.size(); ++index) {
    if (!parts.log.is_done(index)) pending_.push_back(index);
  }
  progress_.problems = std::ssize(parts.problems);
  progress_.done = progress_.problems - std::ssize(pending_);
}

void RunLoop::run(const std::stop_token& stop) {
  InnerStop abandon(stop);
  start_ = Clock::now();
  parts_.observer.on_progress(progress_);
  try {
    for_each_index(pending_.size(), parts_.in_flight, abandon, [&](std::size_t place) {
      finish_problem(pending_[place], abandon.get_token());
    });
  } catch (const Error& error) {
    if (ends_the_job(error)) save_cost();
    throw;
  }
  save_cost();
}

void RunLoop::finish_problem(std::size_t index, const std::stop_token& stop) {
  const ProblemRow row = parts_.problems.at(index);
  std::unique_lock lock(mutex_);
  RolloutGroup earlier = parts_.log.read(index);
  lock.unlock();
  store(index, parts_.make(row, std::move(earlier), stop));
}

void RunLoop::store(std::size_t index, const GroupRecord& record) {
  const std::lock_guard lock(mutex_);
  parts_.log.append(index, record.lines);
  cost_.add(record.cost);
  if (Clock::now() - last_save_ > std::chrono::milliseconds(200)) save_cost();
  ++progress_.done;
  progress_.generated += record.generated;
  progress_.seconds = seconds();
  parts_.observer.on_progress(progress_);
}

void RunLoop::save_cost() {
  RunCost cost = cost_;
  cost.seconds += seconds();
  parts_.folder.write_cost(cost);
  last_save_ = Clock::now();
}

double RunLoop::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

}  // namespace rollmark
