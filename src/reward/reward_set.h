#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "metrics/calibrator.h"
#include "reward/coverage.h"
#include "reward/identity.h"
#include "reward/models.h"
#include "rollmark/config.h"
#include "rollout/reward.h"

namespace rollmark {

/// Named, weighted rewards and their sum. Thread-safe.
class RewardSet {
 public:
  struct Part {
    std::string kind;
    std::string model;
    RewardIdentity identity;
    std::string name;
    double weight;
    Aggregate aggregate;
    std::optional<Calibrator> calibrator;
    std::unique_ptr<Reward> reward;
    RewardTraits traits;
  };

  /// For each part, a score for each response that was generated, or none if it skips the row.
  using Pending = std::vector<std::vector<PendingScore>>;

  /// Builds the config's rewards, or throws. They refer to `models`.
  RewardSet(const RunConfig& config, Models& models, std::string_view option = "--reward");

  const std::vector<Part>& parts() const { return parts_; }
  /// What the parts ask of the data and the caller, taken together.
  const RewardTraits& needs() const { return needs_; }

  const Coverage& coverage() const { return coverage_; }
  /// Throws if one of the parts that the rows use cannot work here.
  void prepare(const CoverageCheck& rows, const std::stop_token& stop) const;

  /// Starts the work on a group, which must stay in place until it is finished.
  Pending start(const Group& group) const;
  /// Sets each trajectory's scores and reward. If any part fails, or none covers the row, the
  /// reward is unset.
  void finish(Pending pending, Group& group) const;
  /// Whether a part's stored scores of a group no longer hold.
  using IsStale = std::function<bool(const Part&, const Group&)>;
  /// Replaces those scores, keeps the others, and adds all up again.
  void rescore(Group& group, const IsStale& is_stale) const;

  /// For each of the row's rewards, a score that says why there was nothing to score.
  std::vector<Score> errors(const Group& group, const std::string& reason) const;

  /// The kinds of the rewards that say right or wrong, by their names, without building any.
  static std::map<std::string, std::string> verifiers(const RunConfig& config);
  /// The config's specs that stand for those.
  static std::vector<std::string> verifier_specs(const RunConfig& config);

 private:
  void add(const std::string& text, const RunConfig& config, Models& models);
  std::vector<bool> parts_for(const Group& group) const;
  /// Sets the reward from the scores.
  void add_up(Trajectory& trajectory) const;

  Coverage coverage_;
  std::vector<Part> parts_;
  RewardTraits needs_;
};

/// A reward's spec without the settings that a resumed run may change.
std::string shaping_part_of_reward(const std::string& text);

/// Throws if a reward can only compare responses, for data in which each stands alone.
void refuse_pairs(const RewardSet& rewards);

/// The reason of a failed trajectory's first error.
std::string first_error(const Trajectory& trajectory);

}  // namespace rollmark
