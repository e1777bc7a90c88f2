#pragma once

#include <atomic>
#include <mutex>

#include "environment/tools/toolbox.h"
#include "run_folder/manifest.h"
#include "session/group_maker.h"

namespace rollmark {

/// A config's policy, environment and rewards. The command line, `serve`, Python and Ray all start
/// by opening one. Once it is loaded, it is thread-safe.
class Session {
 public:
  /// One that only scores ignores the options of sampling, so that one config may serve both.
  enum class Purpose { score, run, label };

  /// Checks the config, and finds its models without loading them. With no model in the config it
  /// has no policy. `stop` ends the loading too, and must not be requested after that.
  Session(const RunConfig& config, Purpose purpose, const ModelSource::Note& note,
          const std::stop_token& stop);

  /// Loads what is not loaded yet, and fills in the options whose defaults are the model's.
  void load();
  void load_rewards() { models_.load(); }

  const RunConfig& config() const { return config_; }
  const ModelSource::Note& note() const { return note_; }
  RowLayout layout() const { return layout_; }
  const Toolbox& toolbox() const { return toolbox_; }
  /// The config's, or else `auto`.
  const RewardSet& rewards() const { return rewards_; }
  /// For a trainer's log that needs the same names for every row. With no reward given, only
  /// `math`.
  std::vector<std::string> logged_scores() const;
  /// Whether the rewards that were given skip some rows.
  bool skips_rows() const { return !config_.rewards.empty() && rewards_.coverage().is_selective(); }

  /// The config with one call's options. Throws for one that would need other models or tools.
  RunConfig with_options(const Json& options) const;

  /// With its weights of this moment, so it waits for an update. Throws if there is none.
  std::shared_ptr<PolicyModel> policy() const;

  /// Runs that have started keep their weights, and so do rewards. Returns the new version.
  int update_weights(const WeightUpdate& update, const std::stop_token& stop);
  /// Empties the caches of the policy and the rewards, which gives a GPU's memory back.
  void release_caches() const;
  int policy_version() const { return policy_version_; }

  /// A run with no rewards in its config stays unscored.
  GroupMaker::Parts parts_for(const RunConfig& run, const PolicyModel& policy) const;

  /// Of a run that starts now. It lacks what only files can tell: fingerprints and folders.
  Manifest manifest_for(const RunConfig& run) const;

  /// Of all that the run reads but its data.
  std::map<std::string, std::string> fingerprints_for(const Manifest& run,
                                                      const PolicyFiles& policy,
                                                      const std::stop_token& stop) const;

  std::map<std::string, std::string> reward_fingerprints() const;
  HubCommits hub_commits() const { return models_.hub_commits(); }

  /// Throws if this machine's files lack the fingerprints of a run that another machine leads.
  void check_same_files(const std::map<std::string, std::string>& of_run,
                        const std::stop_token& stop) const;

 private:
  RunConfig config_;
  ModelSource::Note note_;
  RowLayout layout_;
  Toolbox toolbox_;
  std::unique_ptr<Environment> environment_;
  std::unique_ptr<agent::AgentRunner> agent_;
  ModelStore models_;
  RewardSet rewards_;
  RewardSet guide_;
  RewardSet no_rewards_;

  mutable std::mutex mutex_;
  std::shared_ptr<PolicyModel> policy_;
  std::atomic<int> policy_version_ = 0;

  mutable std::mutex hashing_;
  mutable std::map<std::string, std::string> fingerprints_;
};

/// In a run with an environment or an agent.
RunConfig with_env_by_default(RunConfig config);
RunConfig with_auto_by_default(RunConfig config);

}  // namespace rollmark
