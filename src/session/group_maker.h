#pragma once

#include <atomic>
#include <optional>

#include "agent/agent_runner.h"
#include "io/problem_set.h"
#include "loading/policy_model.h"
#include "reward/reward_set.h"
#include "strategy/kinds.h"
#include "text/tool_format.h"

namespace rollmark {

/// Rolls a problem out in the way that the options ask for, and scores it. Thread-safe.
class GroupMaker {
 public:
  struct Parts {
    RowLayout layout;
    const PolicyModel& policy;
    const Environment& environment;
    const StrategyKind& strategy;
    /// A JSON list. Empty if there are no tools.
    std::string tool_schemas;
    const RewardSet& rewards;
    /// Has one part in a guided run.
    const RewardSet& guide;
    /// Null in a run with no agent.
    agent::AgentRunner* agent;
  };

  /// `now` is the clock of the chat template. Throws if that template cannot serve the options.
  GroupMaker(const RunConfig& config, const Parts& parts, const std::string& now,
             const ModelSource::Note& note);

  RowLayout layout() const { return parts_.layout; }

  /// A prompt that is given as ids gets the text that they spell. The functions below need that.
  ProblemRow with_prompt_text(ProblemRow row) const;
  /// What the model reads before it writes, with its special tokens. For a chat API, the messages.
  std::string rendered_prompt(const RunConfig& config, const ProblemRow& row) const;
  /// The same as ids. Empty for a chat API.
  std::vector<Token> first_ids(const RunConfig& config, const ProblemRow& row) const;
  /// The tokens that have been sampled for it so far, also for unfinished groups.
  std::int64_t sampled_tokens() const { return *sampled_; }

  /// Keeps the `earlier` rollouts that did not fail, if each stands alone. The config may differ
  /// from the first in its n, seed and sampling. The policy must have been loaded.
  RolloutGroup make(const RunConfig& config, const ProblemRow& row, RolloutGroup earlier,
                    const std::stop_token& stop) const;
  /// Replaces the stale scores of a stored group, and in a run that labels, its labels.
  RolloutGroup rescore(const RunConfig& config, const ProblemRow& row, RolloutGroup group,
                       const RewardSet::IsStale& is_stale, const std::stop_token& stop) const;

  /// Finds what an episode that was recorded elsewhere finally said, and scores it if asked to.
  Trajectory finish_episode(const RunConfig& config, const ProblemRow& row, Trajectory episode,
                            bool scores, const std::stop_token& stop) const;
  /// What answers in OpenAI's protocol. Throws for a chat API, which has no ids to record.
  agent::Model model_for_agents(const RunConfig& config) const;

 private:
  std::unique_ptr<Policy> policy_for(const RunConfig& config, const Problem& problem,
                                     const std::stop_token& stop) const;
  Task task_for(const RunConfig& config, const ProblemRow& row, const Problem& problem,
                const Policy& policy, const std::stop_token& stop) const;
  /// Takes the trajectories, and finds what each finally said.
  Group to_score(const RunConfig& config, const ProblemRow& row,
                 std::vector<Trajectory> trajectories, const std::stop_token& stop) const;
  std::vector<Trajectory> scored(Group group) const;
  std::vector<Trajectory> with_missing_scores(Group group) const;
  std::vector<Token> prefill_ids(const RunConfig& config) const;

  Parts parts_;
  std::string step_separator_;
  /// Unset for a chat API.
  std::optional<ChatFormat> chat_;
  std::vector<Token> end_tokens_;
  std::optional<ToolFormat> tool_format_;
  std::optional<Quoting> quoting_;
  std::optional<agent::Formats> formats_;
  /// Shared, since a cancelled request may outlive this object.
  std::shared_ptr<std::atomic<std::int64_t>> sampled_ =
      std::make_shared<std::atomic<std::int64_t>>();
};

/// Enough to keep the engine or the servers busy while groups wait for their longest rollout. More
/// would only take memory, and lose more work to an interruption.
std::size_t problems_in_flight(const RunConfig& config, RowLayout layout);

/// Those that were sampled, also for steps that were not kept.
std::int64_t generated_tokens(const RolloutGroup& group);

}  // namespace rollmark
