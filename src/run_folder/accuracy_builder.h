#pragma once

#include <climits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "metrics/selection.h"
#include "rollout/rollout_group.h"
#include "run_folder/manifest.h"

namespace rollmark {

/// Builds the figures of reward and accuracy, for a whole run or for one source.
class AccuracyBuilder {
 public:
  explicit AccuracyBuilder(const Manifest& manifest);

  /// One for each rollout that has a verdict. They serve every builder of the run.
  std::vector<Ballot> ballots_of(const RolloutGroup& group) const;
  void add(const RolloutGroup& group, std::vector<Ballot> ballots);
  SourceSummary summary() const;

 private:
  struct Mean {
    double sum = 0;
    double count = 0;

    void add(double value);
    std::optional<double> value() const;
  };

  struct Rules {
    Mean pass;
    Mean majority;
    Mean best;
    Mean weighted;
  };

  void add_rewards(const RolloutGroup& group);
  void add_choices(const std::vector<Ballot>& ballots);

  /// The kinds of the scores that say right or wrong, by their names.
  std::map<std::string, std::string> verifiers_;
  bool has_guide_;
  bool guide_is_probability_;
  bool is_vote_;
  /// The largest k to give figures for. Solutions that `label` is given stand alone, whatever n is.
  int most_k_;
  /// Figures for a larger k would be biased.
  int first_round_ = INT_MAX;
  SourceSummary counts_;
  Mean reward_;
  Mean settled_vote_;
  std::vector<int> ks_;
  /// One for each k.
  std::vector<Rules> rules_;
};

}  // namespace rollmark
