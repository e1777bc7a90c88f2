#pragma once

#include <mutex>

#include "commands/remote_workers.h"
#include "session/run_resources.h"

namespace rollmark {

/// Keeps a config's models loaded, for a program that runs and scores again and again. Thread-safe.
class Session {
 public:
  /// With no model in the config, or without `writes`, it has no policy. `stop` ends the loading,
  /// and must not be requested after it.
  Session(const RunConfig& config, bool writes, const ModelSource::Note& note,
          const std::stop_token& stop);

  /// The config with one call's options. Throws for one that would need other models or tools.
  RunConfig with_options(const Json& options) const;

  struct Listener {
    /// Called once the problems have been checked, with the version of the weights that all get.
    std::function<void(int policy_version)> on_start;
    /// Not called for a run into a folder.
    Runner::Output on_rollouts;
  };
  /// Fills the folder `out` if the config has one, and otherwise streams the rollouts in order.
  Summary run(const RunConfig& given, const Listener& listener, const std::stop_token& stop) const;
  ScoreSummary score(const RunConfig& config, const Runner::Output& output,
                     const std::stop_token& stop) const;

  /// Does one task of a RemoteWorkers.
  std::string answer(std::string_view task, const RunConfig& config,
                     const std::stop_token& stop) const;

  /// Runs that have started keep their weights, and so do rewards. Returns the new version.
  int update_weights(const WeightUpdate& update, const std::stop_token& stop);
  int policy_version() const;

  const Toolbox& toolbox() const { return resources_.toolbox; }

 private:
  std::shared_ptr<PolicyModel> policy() const;
  void check_same_files(const RunFacts& run, const std::stop_token& stop) const;

  RunConfig config_;
  RunObserver observer_;
  RunResources resources_;

  mutable std::mutex mutex_;
  std::shared_ptr<PolicyModel> policy_;
  std::mutex updating_;

  mutable std::mutex hashing_;
  mutable std::map<std::string, std::string> fingerprints_;
};

}  // namespace rollmark
