#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "rollmark/config.h"

namespace rollmark {

struct Cost {
  /// Prompt tokens, as flat requests with no sharing would send them, one for each turn.
  std::int64_t requested = 0;
  /// Tokens that the model ran: of prompts and of responses, and again after an eviction.
  std::int64_t computed = 0;
  std::int64_t generated = 0;
  double seconds = 0;
};

struct ToolSummary {
  /// The assistant's, over all rollouts.
  std::int64_t turns = 0;
  /// Calls, by how they ended.
  std::map<CallStatus, std::int64_t> calls;
  /// Results that were cut.
  std::int64_t truncated = 0;
};

/// A share of the problems, with its 95% interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// How often each way of choosing among a problem's first k rollouts is right.
struct Selection {
  int k = 0;
  Estimate pass;
  Estimate majority_vote;
  /// These need a guide.
  std::optional<Estimate> best_score;
  std::optional<Estimate> weighted_vote;
};

struct LabelSummary {
  std::int64_t steps = 0;
  std::int64_t right = 0;
};

/// The figures of one source's problems. They mean what those of `Summary` do.
struct SourceSummary {
  std::int64_t problems = 0;
  std::int64_t rollouts = 0;
  std::int64_t failed = 0;
  std::optional<double> mean_reward{};
  std::map<int, double> pass_at_k{};
  std::optional<double> majority_vote{};
  std::vector<Selection> selection{};
  std::optional<Estimate> settled_vote{};
};

/// The figures of a finished run. What could not be measured is unset, never 0.
struct Summary {
  std::int64_t problems = 0;
  std::int64_t rollouts = 0;
  /// Rollouts that could not be generated or scored. No figure below counts them.
  std::int64_t failed = 0;
  /// Where the first failure was, and its cause.
  std::string first_failure;
  std::optional<double> mean_reward;
  /// By k = 1, 2, 4 ... n: the chance that at least one of k rollouts is right.
  std::map<int, double> pass_at_k;
  /// The share of problems whose most frequent answer is right.
  std::optional<double> majority_vote;
  std::map<std::string, std::int64_t> finish_reasons;
  Cost policy;
  /// Set in a run that has tools.
  std::optional<ToolSummary> tools{};
  /// For k = 1, 2, 4 ... n.
  std::vector<Selection> selection{};
  Cost guide{};
  /// Set by `label`.
  std::optional<LabelSummary> labels{};
  /// By each value of `data_source`, or of the column `source_field`. Empty if no row has one.
  std::map<std::string, SourceSummary> by_source{};
  /// Set by the strategy `vote`: `majority_vote` with its interval.
  std::optional<Estimate> settled_vote{};
  /// Set by `adaptive` and `vote`: the rollouts that were sampled, kept or not.
  std::optional<std::int64_t> drawn{};
};

struct ScoreSummary {
  std::int64_t rows = 0;
  /// Rows whose reward is null.
  std::int64_t failed = 0;
  /// Where the first failure was, and its cause.
  std::string first_failure;
  std::optional<double> mean_reward;
};

struct EvalSummary {
  /// Every figure, as one JSON object. docs/eval.md gives its fields.
  std::string json;
  /// The main figures, for people to read.
  std::string table;
  /// Rows that some reward could not score.
  std::int64_t failed = 0;
  /// Where the first failure was, and its cause.
  std::string first_failure;
  /// Why the calibration that was asked for could not be saved. Otherwise empty.
  std::string calibration_failure;
};

struct AuditSummary {
  /// Every figure and example, as one JSON object. docs/audit.md gives its fields.
  std::string json;
  /// The same, for people to read.
  std::string table;
  /// Whether some verifier is.
  bool is_fooled = false;
};

struct CompareSummary {
  /// The result as one JSON object. docs/compare.md gives its fields.
  std::string json;
  /// The same, for people to read.
  std::string table;
  /// What may make the result misleading, a line each.
  std::vector<std::string> cautions;
};

struct FitSummary {
  /// `step`, `outcome` or `reward`.
  std::string kind;
  /// Examples: steps, responses or pairs.
  std::int64_t fitted = 0;
  std::int64_t held_out = 0;
  /// All below are of the held-out ones.
  double accuracy = 0;
  /// That of always giving the commoner label.
  double baseline_accuracy = 0;
  double calibration_error = 0;
  double brier = 0;
  double log_loss = 0;
  /// The chance that a right example outranks a wrong one of the same problem, as a mean over the
  /// problems. Unset if none has both.
  std::optional<double> auroc_within_problem{};
  /// `last` or `mean`.
  std::string pooling{};
};

struct ExportSummary {
  std::int64_t rollouts = 0;
  /// Rollouts that could not be generated or scored. Only the CSV summary has them.
  std::int64_t failed = 0;
  /// The rows of the file.
  std::int64_t written = 0;
  /// For `sft` and `preference`: the other rollouts, by why they were left out. For `problems`: the
  /// other problems.
  std::map<std::string, std::int64_t> left_out{};
};

struct Progress {
  std::int64_t problems = 0;
  /// Problems finished, those of an earlier attempt included.
  std::int64_t done = 0;
  /// Tokens generated, and seconds spent, in this attempt.
  std::int64_t generated = 0;
  double seconds = 0;
  /// The share of right rollouts, in the groups that this attempt has finished.
  std::optional<double> accuracy{};
  /// An estimate. Until a group has finished, it assumes that all responses reach their limit.
  std::optional<double> seconds_left{};
  bool is_upper_bound = false;
};

/// Optional callbacks. No two of them run at once.
struct RunObserver {
  /// Something that the user should know, as one line.
  std::function<void(const std::string&)> on_note{};
  std::function<void(const Progress&)> on_progress{};
};

/// Does what the commands do.
class Runner {
 public:
  /// Takes whole lines of JSON. Calls come in input order, one at a time, from any thread.
  using Output = std::function<void(std::string_view lines)>;

  /// Throws if an option is out of range.
  explicit Runner(RunConfig config, RunObserver observer = {});

  /// Fills the run folder, resumes it, or grows it. After any Error, `cancelled` included, the
  /// folder holds every finished group and can be resumed.
  Summary run(std::stop_token stop = {}) const;

  /// Rolls the problems out with no folder, and streams the rows in input order.
  Summary stream(const Output& output, std::stop_token stop = {}) const;

  /// What `run` would do, and its first prompt as the model reads it.
  std::string describe(std::stop_token stop = {}) const;

  /// Scores the responses that the data already has, and streams each row out with its scores.
  /// At a row that cannot be read it throws, after all the rows before that one are out.
  ScoreSummary score(const Output& output, std::stop_token stop = {}) const;

  /// Scores them into the run folder `out`, with advantages. It resumes as `run` does.
  Summary score_into_folder(std::stop_token stop = {}) const;

  /// Scores cheap policies on the data, to find how the rewards can be gamed.
  AuditSummary audit(std::stop_token stop = {}) const;

  /// Measures each reward against the data's labels. All rows are checked before any is scored.
  EvalSummary evaluate(std::stop_token stop = {}) const;

  /// Labels steps by sampling their completions. It fills and resumes a folder as `run` does.
  Summary label(std::stop_token stop = {}) const;

  /// Fits a head on the frozen model, and saves it in the folder `out`.
  FitSummary fit(std::stop_token stop = {}) const;

  /// Writes the data's scored rollouts to the file `out`, for a trainer. It is whole or not there.
  ExportSummary export_rollouts(std::stop_token stop = {}) const;

 private:
  /// Gives `work` the config, once its data is at hand.
  template <typename Work>
  auto with_data(const std::stop_token& stop, const Work& work) const;

  RunConfig config_;
  RunObserver observer_;
};

/// Joins the finished folders of all shards of a run into the folder that one run would have made.
Summary merge(const std::vector<std::string>& folders, const std::string& out,
              std::stop_token stop = {});

/// Pairs the runs in two folders on the problems that they share, by prompt or `by_id`.
CompareSummary compare(const std::string& a, const std::string& b, bool by_id = false,
                       std::stop_token stop = {});

/// The release, such as "0.1.0".
const char* version();

}  // namespace rollmark
