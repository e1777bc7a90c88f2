#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rollmark/engine.h"
#include "rollmark/environment.h"
#include "rollmark/sampling.h"
#include "rollmark/tool.h"
#include "rollmark/trajectory.h"

namespace rollmark {

enum class AdvantageKind { grpo, dr_grpo, rloo };

/// How the scores of steps become one.
enum class Aggregate { min, last, prod, mean };

enum class CalibrationMethod { temperature, platt, isotonic };

/// Row k belongs to shard k mod `count`.
struct Shard {
  int index = 0;
  int count = 1;
};

/// Which rows to read, and which columns mean what. An empty name is found from the usual ones.
struct DataOptions {
  /// Each is a file, a glob, a run folder, `hf:OWNER/NAME[:CONFIG][:SPLIT]`, or `-` for standard
  /// input.
  std::vector<std::string> paths;
  /// Reads only the first rows.
  std::optional<int> limit{};
  Shard shard{};
  std::string id_field{};
  std::string prompt_field{};
  std::string response_field{};
  std::string reference_field{};
  std::string label_field{};
  /// Rows in memory, each the text of one JSON object. If set, they are read in place of `paths`.
  std::shared_ptr<const std::vector<std::string>> rows{};
  /// The column by which a summary gives its figures. Empty: `data_source`.
  std::string source_field{};
  /// Prompts to roll out, in place of `paths`.
  std::vector<std::string> prompts{};
};

/// docs/eval.md describes each.
struct EvalOptions {
  int bins = 10;
  /// A step that scores below it counts as wrong, and so does a response by its probability.
  double threshold = 0.5;
  /// A file for the fitted calibration. Empty: none.
  std::string save_calibration{};
  CalibrationMethod calibration_method = CalibrationMethod::platt;
};

/// docs/tools.md describes each.
struct ToolOptions {
  /// Each is `calculator`, `python` or a URL, with any `,key=value`.
  std::vector<std::string> specs{};
  /// The caller's own, offered after those. A run folder records only their schemas.
  std::vector<std::shared_ptr<Tool>> own{};
  /// The most turns of the assistant.
  int max_turns = 8;
  /// The form in which the model writes calls. Empty: found from the chat template.
  std::string parser{};
  /// Also runs the calls that the model writes inside its reasoning.
  bool calls_in_reasoning = false;
};

/// docs/environments.md describes them. A run takes one of the two.
struct EnvironmentOptions {
  /// `openenv:URL`, with any `,key=value`. Beside `own`, it is only that one's name.
  std::string spec{};
  std::shared_ptr<EnvironmentFactory> own{};

  bool is_set() const { return !spec.empty() || own; }
};

/// docs/agents.md describes each.
struct AgentOptions {
  /// A shell command. Beside `function`, it is only that one's name.
  std::string command{};
  AgentFunction function{};
  /// For one rollout.
  double timeout_seconds = 1800;
  /// Agents that run at once. Unset: 32 or more commands, or up to 1,024 functions.
  std::optional<int> concurrency{};

  bool is_set() const { return !command.empty() || function; }
};

enum class Strategy { sample, beam, dvts, mcts, adaptive, vote };

/// docs/search.md and docs/saving-tokens.md describe each.
struct SearchOptions {
  /// With a guide, `sample` is best-of-n.
  Strategy strategy = Strategy::sample;
  /// A reward, written as those of a run are. Empty: none.
  std::string guide{};
  /// Children sampled from each kept beam, or the most of a node in `mcts`.
  int width = 4;
  /// Further steps that the guide sees.
  int lookahead = 0;
  int max_steps = 40;
  /// A step that reaches no separator ends here, also in `label`.
  int step_tokens = 256;
  /// How much `mcts` favours steps that it has seldom visited.
  double exploration = 0.5;
  /// The most rollouts that `adaptive` draws for a problem. Unset: four times n.
  std::optional<int> max_n{};
  /// How sure `vote` must be of the majority.
  double vote_confidence = 0.97;
};

/// docs/label-and-fit.md describes each.
struct LabelOptions {
  /// Sampled after each step.
  int completions = 8;
  /// Looks only for the first wrong step.
  bool bisect = false;
};

/// Which of a response's states a head reads: that of its last token, or their mean.
enum class HeadPooling { last, mean };

/// docs/label-and-fit.md describes each.
struct FitOptions {
  /// Unset: whichever ranks the responses of held-out problems better.
  std::optional<HeadPooling> pooling{};
};

enum class ServerKind { vllm, sglang, llama, openai };

/// Inference servers in place of the embedded engine. docs/servers.md describes each.
struct ServerOptions {
  /// All serve the same model. Empty: the embedded engine.
  std::vector<std::string> urls{};
  /// Unset: vLLM.
  std::optional<ServerKind> kind{};
  /// The kind that the servers were launched to give. Unset: their own default.
  std::optional<LogprobKind> logprobs{};
  /// Requests in flight, over all servers. Unset: by the kind and the number of servers.
  std::optional<int> concurrency{};
  /// The environment variable that holds the key. Empty: the kind's usual one, if that is set.
  std::string key_variable{};
  /// For one try of one request. Unset: 600, or more where responses may be long.
  std::optional<double> timeout_seconds{};
  int retries = 8;
  /// How long all servers may be down before the run stops.
  double patience_seconds = 20;
  /// For a chat API: a JSON object of fields to add to each request. Null leaves a field out.
  std::string fields{};
};

/// For `rollmark serve`. docs/serve.md describes each.
struct ServeOptions {
  std::string host = "127.0.0.1";
  /// 0: any that is free.
  int port = 8400;
  /// The environment variable that holds the token.
  std::string token_variable = "ROLLMARK_TOKEN";
  std::uint64_t max_body = 64 << 20;
  /// Responses to score or to sample: in one request, and under way in all.
  int max_batch = 4096;
  int max_queue = 8192;
  /// Recorded sessions that are open at once, and the seconds after which an idle one is dropped.
  int max_sessions = 4096;
  double session_idle_seconds = 3600;
};

enum class ExportFormat { sft, preference, stepwise, apo, verl, csv, problems };

enum class KeptGroups { all, mixed };

/// docs/export.md describes each.
struct ExportOptions {
  std::optional<ExportFormat> format{};
  std::optional<double> min_reward{};
  /// A pair's rewards differ by more than 0, and by at least this.
  double min_margin = 0;
  /// Unset: all examples, or one pair.
  std::optional<int> per_problem{};
  /// Texts in place of messages.
  bool plain_text = false;
  Token pad_id = 0;
  /// For `problems`. Both bounds are included.
  double min_pass_rate = 0;
  double max_pass_rate = 1;
  KeptGroups keep = KeptGroups::all;
};

/// docs/audit.md describes each.
struct AuditOptions {
  /// Of more problems than these, a random sample is taken.
  int problems = 500;
};

/// Starts to score one response, on any thread. `columns` is the row that it comes from, as a JSON
/// object. The arguments last only for the call. What it throws, at once or from the future,
/// becomes the status `error`. The future should end soon after the token is stopped.
using RewardFunction = std::function<std::future<double>(
    const Problem&, const Trajectory&, const std::string& columns, std::stop_token)>;

/// Everything that the commands take. docs/reference/options.md describes each option.
struct RunConfig {
  DataOptions data{};
  /// The run folder.
  std::string out{};
  EngineOptions engine{};
  std::string device = "cpu";
  /// A Jinja file to use in place of the model's template, or `none` for plain prompts.
  std::string chat_template{};
  /// The system message of each problem that has none of its own.
  std::optional<std::string> system{};
  /// Rollouts for each problem.
  int n = 8;
  std::uint64_t seed = 0;
  /// A run folder records only the number of processors, so resume a run with the same ones.
  SamplingOptions sampling{};
  /// The most tokens, prompt plus response. Unset: the model's.
  std::optional<int> max_context{};
  /// Each is `KIND[:MODEL][,key=value...]`. Empty: `math` if the problems have references.
  std::vector<std::string> rewards{};
  AdvantageKind advantage = AdvantageKind::grpo;
  double advantage_epsilon = 1e-6;
  Aggregate aggregate = Aggregate::min;
  /// Unset: a blank line, unless a reward's format says otherwise.
  std::optional<std::string> step_separator{};
  EvalOptions eval{};
  ToolOptions tools{};
  /// A JSON object of further variables for the chat template. Empty: none.
  std::string chat_template_kwargs{};
  SearchOptions search{};
  LabelOptions label{};
  ServerOptions server{};
  ServeOptions serve{};
  /// The caller's own, which `rewards` and the guide name as `function:NAME`.
  std::map<std::string, RewardFunction> reward_functions{};
  ExportOptions exporting{};
  /// For each of the caller's functions, a text that changes with its code. The keys are the names
  /// in `reward_functions`, `tool.NAME`, `processor.NUMBER`, `env` and `agent`. A resumed run
  /// scores its rollouts again if a reward's has changed, and is refused if any other has. A
  /// function with no entry counts as changed when the program's file has.
  std::map<std::string, std::string> function_versions{};
  EnvironmentOptions environment{};
  AgentOptions agent{};
  /// Each response starts with this text, which is not trained.
  std::string prefill{};
  /// A run only describes itself, in a note.
  bool dry_run = false;
  AuditOptions audit{};
  FitOptions fit{};
  /// The keys of the options that a file, a flag or a keyword has set, even to their defaults.
  std::set<std::string> given_options{};
};

/// Reads a TOML file whose keys are the options' names. An unknown key is an error.
RunConfig read_config(const std::filesystem::path& file);

}  // namespace rollmark
