// Work that other processes do. A task and its answer are texts, and the caller carries them.
#pragma once

#include <functional>

#include "commands/batch_scorer.h"
#include "commands/group_record.h"
#include "session/session.h"

namespace rollmark {

/// Workers that have the same options, and the models loaded. Thread-safe.
class RemoteWorkers {
 public:
  /// Brings a task to any worker's `answer_task`, and returns its answer. What it throws ends the
  /// job.
  using Ask = std::function<std::string(std::string task, const std::stop_token&)>;

  RemoteWorkers(int workers, Ask ask) : workers_(workers), ask_(std::move(ask)) {}

  /// For all workers, given the number that keeps one busy.
  std::size_t tasks_in_flight(std::size_t for_one) const;

  GroupRecord make(const Manifest& run, const ProblemRow& row, const RolloutGroup& earlier,
                   const std::stop_token& stop) const;
  ScoredBatch score(std::span<const RawRow> batch, const std::stop_token& stop) const;

 private:
  int workers_;
  Ask ask_;
};

/// Does one task on a worker's loaded session.
std::string answer_task(std::string_view task, const Session& session, const RunConfig& config,
                        const std::stop_token& stop);

}  // namespace rollmark
