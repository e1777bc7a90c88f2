#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rollmark/engine.h"
#include "rollmark/problem.h"
#include "rollmark/sequence.h"
#include "rollmark/tool.h"

namespace rollmark {

enum class ScoreStatus {
  ok,
  no_answer,  ///< There was nothing to grade. The value is 0.
  undecided,  ///< The grader's work budget ran out. The value is 0.
  error,      ///< The grader or the reference is broken. There is no value.
};

/// What one reward made of one response.
struct Score {
  /// The reward's name.
  std::string name{};
  std::optional<double> value{};
  ScoreStatus status = ScoreStatus::ok;
  /// The answer that was graded, where the reward finds one.
  std::optional<std::string> answer{};
  std::string reason{};
  /// From a process reward: one score for each step.
  std::vector<double> steps{};
  /// The text was beyond the model's limit, and was cut. The reason says how.
  bool truncated = false;
  /// For a calibrated reward: the value before calibration.
  std::optional<double> raw{};
  /// Its reward says right, with 1 before any calibration, or wrong.
  bool is_verdict = false;
};

struct Step {
  /// Trimmed, without its separator, and never empty.
  std::string text;
  /// The response's ids up to here hold this step and those before it.
  int end = 0;
};

/// One call that was answered.
struct CallRecord {
  /// The assistant's turn that made it, from 0.
  int turn = 0;
  /// As the model wrote it. Empty if no name could be read.
  std::string name{};
  CallStatus status = CallStatus::ok;
  std::optional<double> reward{};
  /// The result was beyond the tool's limit, and was cut.
  bool truncated = false;
};

/// What followed a turn, beside the results of its calls.
struct ReplyRecord {
  /// The assistant's turn, from 0.
  int turn = 0;
  /// An environment adds one or none, and an agent any number.
  int messages = 0;
  std::optional<double> reward{};
};

struct ToolUse {
  /// The assistant's.
  int turns = 0;
  /// One for each tool message of the response, in order.
  std::vector<CallRecord> calls{};
  /// By each tool's name: its reward for the whole rollout, if it gave one. Empty after a failure.
  std::map<std::string, std::optional<double>> rewards{};
  std::vector<ReplyRecord> replies{};
  /// What the environment or the agent gave for the whole rollout.
  std::optional<double> final_reward{};

  /// Of an agent: the tools and the template's variables of its requests, each JSON or empty.
  std::string tools{};
  std::string template_variables{};
  /// Of an agent: replies that are in no part, since their prompt was sent again.
  int dropped_turns = 0;
  /// Of an agent: a turn of this part reached its token limit.
  bool has_cut_turn = false;
};

/// A rollout's place in a group whose verdicts decided how much was sampled.
struct DrawRecord {
  /// Among all that were drawn for its problem, from 0.
  int number = 0;
  /// So many were drawn before any verdict was known. Only those are an unbiased sample.
  int first_round = 1;
  /// How many drawn rollouts it represents: itself, and some with its verdict that were not kept.
  int stands_for = 1;
  /// In a vote: how many of the group gave its answer, and that answer unless it is the whole text.
  std::optional<int> votes{};
  std::optional<std::string> answer{};
  /// In `mcts`: the share of plain samples that would end as it does, by the tree's counts.
  std::optional<double> chance{};

  /// What it counts for in its problem's pass rate.
  double weight() const { return chance.value_or(stands_for); }
};

class Episode;

/// Tokens as a server counts them. 0 where it does not say.
struct Usage {
  std::int64_t prompt_tokens = 0;
  std::int64_t completion_tokens = 0;
};

/// A rollout goes from `running` to `calling_tools` and back any number of times, and may fail in
/// any state. One that has been generated is `completed`, whatever its scores.
enum class RolloutState { pending, running, calling_tools, completed, failed };

/// One rollout of one problem.
struct Trajectory {
  /// Its number within its group, from 0.
  int sample = 0;
  /// The whole conversation.
  std::vector<Message> messages;
  /// The last assistant text, decoded from the sampled ids.
  std::string response;
  Sequence sequence;
  FinishReason finish_reason = FinishReason::stop;
  /// The cause, where the finish reason is `error`.
  std::string error;
  std::vector<Score> scores;
  /// The weighted sum of the scores. Unset if any of them failed, or there are none.
  std::optional<double> reward;
  /// Unset where the reward is.
  std::optional<double> advantage;
  /// Tokens that the model ran for this rollout. A shared token counts for one rollout only.
  std::int64_t computed_tokens = 0;
  RolloutState state = RolloutState::pending;
  /// Set in a run that has tools, an environment or an agent.
  std::optional<ToolUse> tool_use{};
  /// Filled in a run that has a guide, or labels steps.
  std::vector<Step> steps{};
  /// Set if a chat API wrote it. It is then not token-exact: its sequence is empty.
  std::optional<Usage> text_only{};
  /// The response without its reasoning and its stop text, which is what most rewards grade. It is
  /// empty if the reasoning never closed, and unset where it would be the response itself.
  std::optional<std::string> final_response{};
  /// The chat template has opened the reasoning, so the response only closes it.
  bool starts_in_reasoning = false;
  /// Set if an agent played it. An agent that rewrites its history, or starts a helper, makes
  /// several sequences. This is the one with the last turn, and `other_parts` are the rest, which
  /// share its scores. They are numbered from 0 in the order in which they began.
  std::optional<int> part{};
  std::vector<Trajectory> other_parts{};
  /// In a search, the environment as it is after the last turn.
  std::shared_ptr<const Episode> episode{};
  /// Set by the strategies `adaptive` and `vote`, and by `mcts` with no guide.
  std::optional<DrawRecord> draw{};

  /// Whether it could not be generated or could not be scored.
  bool failed() const;
  /// Whether all its verifiers find it right. Unset if it has none, or if one failed.
  std::optional<bool> correct() const;
};

}  // namespace rollmark
