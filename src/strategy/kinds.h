#pragma once

#include "strategy/task.h"

namespace rollmark {

/// Throws if `--guide` or `--lookahead` is given.
void refuse_search_options(const RunConfig& config);

/// What a strategy makes of the rewards' verdicts while it samples.
enum class VerdictUse { none, rounds, step_values };

/// A way to decide which continuations of a problem are made.
struct StrategyKind {
  std::string_view name;
  /// Only what ends the job throws. Any other failure is in the group's rollouts.
  RolloutGroup (*roll_out)(const Task& task);
  /// It works on steps, so its policy must be a TokenPolicy.
  bool needs_token_ids = false;
  /// It goes on from the middle of a rollout, so its environment must be able to fork.
  bool forks = false;
  /// Throws if the options do not suit it.
  void (*check)(const RunConfig& config) = refuse_search_options;
  /// It forks finished rollouts, whose episodes are gone.
  bool replays = false;
  /// Its first samples do not depend on n, so a stored group can be given more.
  bool adds_samples = false;
  bool takes_prefill = false;
  VerdictUse verdicts = VerdictUse::none;
  bool needs_verifier = false;
  /// About how many of a problem's rollouts are under way at a time.
  int (*rollouts_at_once)(const RunConfig& config) = [](const RunConfig& run) { return run.n; };

  /// It need not draw exactly n rollouts.
  bool chooses_size() const { return forks || verdicts != VerdictUse::none; }
};

/// The values of `--strategy`, in the order of the enumeration.
std::vector<std::string_view> names_of(Strategy kind);

/// That of the options, or else that of the command `label`.
const StrategyKind& strategy_of(const RunConfig& config, bool labels = false);

/// The most rollouts that the strategy draws for a problem.
int most_draws(const RunConfig& config);

/// Throws, with a remedy, if a run's strategy, policy and environment cannot work together.
void check_combination(const StrategyKind& strategy, bool policy_has_token_ids,
                       const EnvironmentTraits& environment);

}  // namespace rollmark
