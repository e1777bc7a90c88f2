#pragma once

#include "commands/remote_workers.h"
#include "session/session.h"

namespace rollmark {

struct FolderJob {
  const ProblemSet& problems;
  const Session& session;
  PolicyModel& policy;
  /// Called, perhaps twice, once it is known that the models are needed.
  std::function<void(const RunConfig& completed)> load;
  const RemoteWorkers* workers = nullptr;
  /// With workers, `load` does nothing. This is called where this process has to score after all.
  std::function<void()> load_rewards = [] {};
};

/// With the options whose defaults are the model's. `earlier` is the folder's own, if it has one.
Manifest planned_manifest(RunConfig wanted, const FolderJob& job,
                          const std::optional<Manifest>& earlier, const std::stop_token& stop);

/// Starts, resumes or grows the run in the folder `out`. The config's rewards have been checked.
Summary fill_folder(const RunConfig& wanted, const FolderJob& job, const RunObserver& observer,
                    const std::stop_token& stop);

}  // namespace rollmark
