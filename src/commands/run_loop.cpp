#include "commands/run_loop.h"

#include "base/fail.h"
#include "base/workers.h"

namespace rollmark {

RunLoop::RunLoop(const Parts& parts) : parts_(parts), cost_(read_cost(parts.folder.path())) {
  for (std::size_t index = 0; index < parts.problems.size(); ++index) {
    if (!parts.log.is_done(index)) pending_.push_back(index);
  }
}

void RunLoop::run(const std::stop_token& stop) {
  InnerStop abandon(stop);
  const std::int64_t problems = std::ssize(parts_.problems);
  meter_.emplace(parts_.observer,
                 ProgressMeter::Work{problems, problems - std::ssize(pending_),
                                     parts_.most_group_tokens, parts_.sampled_tokens});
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
  meter_.value().add(record);
}

void RunLoop::save_cost() {
  RunCost cost = cost_;
  cost.seconds += meter_.value().seconds();
  parts_.folder.write_cost(cost);
  last_save_ = Clock::now();
}

}  // namespace rollmark
