// Work that other processes do. A task and its answer are texts, and the caller carries them.
#pragma once

#include <functional>

#include "commands/batch_scorer.h"
#include "commands/group_record.h"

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

  GroupRecord make(const Manifest& run, const ProblemRow& row, const std::stop_token& stop) const;
  ScoredBatch score(std::span<const RawRow> batch, const std::stop_token& stop) const;

 private:
  int workers_;
  Ask ask_;
};

/// What a worker must know of the run, beside its own options.
struct RunFacts {
  std::string started;
  bool is_scored = false;
  std::optional<int> max_context;
  /// Those of the run's model and files, which the worker's copies must have too.
  std::map<std::string, std::string> fingerprints;
};

struct Worker {
  std::function<GroupRecord(const RunFacts&, const ProblemRow&)> make;
  std::function<ScoredBatch(std::span<const RawRow>)> score;
};

std::string answer_task(std::string_view task, const Worker& worker);

}  // namespace rollmark
