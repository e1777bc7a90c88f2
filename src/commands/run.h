#pragma once

#include "commands/remote_workers.h"
#include "rollmark/runner.h"
#include "session/run_resources.h"

namespace rollmark {

/// Does the work of `Runner::run` and `Runner::label`. With workers, it loads no model itself.
Summary fill_folder(const RunConfig& given, RunKind kind, const RunObserver& observer,
                    const std::stop_token& stop, const RemoteWorkers* workers = nullptr);

struct FolderJob {
  const ProblemSet& problems;
  const RunResources& resources;
  PolicyModel& policy;
  /// Called, perhaps twice, once it is known that the models are needed.
  std::function<void(const RunConfig& completed)> load;
  const RemoteWorkers* workers = nullptr;
  /// With workers, `load` does nothing. This is called where this process has to score after all.
  std::function<void()> load_rewards = [] {};
};

/// The same, with models that the caller has found. The config's rewards have been checked.
Summary fill_folder(RunConfig wanted, const FolderJob& job, const RunObserver& observer,
                    const std::stop_token& stop);

}  // namespace rollmark
