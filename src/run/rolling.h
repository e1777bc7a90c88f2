#pragma once

#include "rollmark/runner.h"
#include "run/crew.h"
#include "run/equipment.h"

namespace rollmark {

/// Does the work of `Runner::run` and `Runner::label`. With a crew, it loads no model itself.
Summary fill_folder(const RunConfig& given, RunKind kind, const RunObserver& observer,
                    const std::stop_token& stop, const Crew* crew = nullptr);

struct FolderJob {
  const ProblemSet& problems;
  const Equipment& equipment;
  PolicyModel& policy;
  /// Called, perhaps twice, once it is known that the models are needed.
  std::function<void(const RunConfig& completed)> load;
  const Crew* crew = nullptr;
  /// With a crew, `load` does nothing. This is called where this process has to score after all.
  std::function<void()> load_rewards = [] {};
};

/// The same, with models that the caller has found. The config's rewards have been checked.
Summary fill_folder(RunConfig wanted, const FolderJob& job, const RunObserver& observer,
                    const std::stop_token& stop);

}  // namespace rollmark
