#include "rollmark/runner.h"

#include "core/fail.h"
#include "core/names.h"
#include "run/attempt.h"
#include "run/manifest.h"
#include "run/options.h"
#include "run/scoring.h"
#include "run/tally.h"

namespace rollmark {
namespace {

RunConfig with_default_reward(RunConfig config, const ProblemSet& problems,
                              const RunObserver& observer) {
  const std::string& missing = problems.missing_references();
  if (!missing.empty() && !config.data.reference_field.empty())
    throw Error(ErrorCode::input, missing);
  if (!config.rewards.empty()) return config;
  if (missing.empty()) config.rewards = {"math"};
  observer.on_note(missing.empty()
                       ? "No --reward given: using math. For no reward, give --reward none."
                       : "No --reward given and no references: rollouts stay unscored.");
  return config;
}

Summary summarise(const Attempt::Parts& run, const std::stop_token& stop) {
  Tally tally(run.rewards.verifier());
  for (std::size_t index = 0; index < run.problems.size(); ++index) {
    throw_if_stopped(stop);
    tally.add(run.problems.at(index).problem.id, run.log.read(index));
  }
  Summary summary = tally.summary();
  const Spent spent = run.folder.read_spent();
  summary.policy.computed = spent.computed_tokens;
  summary.policy.seconds = spent.seconds;
  return summary;
}

/// Loads the weights once, and only if they are needed.
class LazyEngine {
 public:
  LazyEngine(const ModelFiles& model, const ChatFormat& chat, const RunConfig& config,
             const RunObserver& observer)
      : model_(model), chat_(chat), options_(config.engine), observer_(observer) {}

  Engine& get(const std::stop_token& stop) {
    if (engine_) return *engine_;
    observer_.on_note(fmt::format("Loading {}.", options_.model));
    if (!chat_.has_template()) {
      observer_.on_note("The model has no chat template, so prompts go to it as plain text.");
    }
    engine_ = load_engine(model_, chat_.tokenizer(), options_, stop);
    return *engine_;
  }

 private:
  const ModelFiles& model_;
  const ChatFormat& chat_;
  const EngineOptions& options_;
  const RunObserver& observer_;
  std::unique_ptr<Engine> engine_;
};

Summary finish(const Attempt::Parts& run, LazyEngine& engine, const ChatFormat& chat,
               const std::stop_token& stop) {
  if (run.log.damaged_lines() > 0) {
    run.observer.on_note(
        fmt::format("{} lines of rollouts.jsonl are damaged. They are kept in {}, and their groups "
                    "are made again.",
                    run.log.damaged_lines(), run.log.damaged_path().string()));
  }
  if (Attempt attempt(run); attempt.has_work()) {
    run.folder.remove_summary();
    attempt.run(engine.get(stop), chat, stop);
  }
  run.log.put_in_order(stop);
  Summary summary = summarise(run, stop);
  run.folder.write_summary(summary);
  return summary;
}

Summary fill_folder(const RunConfig& given, const RunObserver& observer,
                    const std::stop_token& stop) {
  const ProblemSet problems(given.data, stop);
  if (problems.size() == 0) observer.on_note("No row falls into this shard.");
  const RunConfig wanted = with_default_reward(given, problems, observer);
  const RewardSet rewards(wanted.rewards);
  if (rewards.verifier() && !problems.missing_references().empty()) {
    throw Error(ErrorCode::input, problems.missing_references());
  }

  const ModelFiles model = find_model(wanted.engine, stop, observer.on_note);
  const RunFolder folder(wanted.out);
  const Manifest manifest = make_manifest(wanted, problems, model, stop);
  const std::optional<Manifest> earlier = folder.read_manifest();
  const ChatFormat chat(model.tokenizer_folder, wanted.chat_template,
                        earlier.value_or(manifest).started);
  if (wanted.system && !chat.has_template()) {
    fail(ErrorCode::usage,
         "--system needs a chat template, and the model has none. Give one with --chat-template.");
  }
  LazyEngine engine(model, chat, manifest.config, observer);
  if (earlier) {
    folder.check_same_run(*earlier, manifest);
  } else {
    // A model that does not load must not claim the folder.
    engine.get(stop);
    folder.write_manifest(manifest);
  }

  RolloutLog log(folder.rollouts_path(), problems, wanted.n, stop);
  const Attempt::Parts run{.config = manifest.config,
                           .observer = observer,
                           .problems = problems,
                           .rewards = rewards,
                           .folder = folder,
                           .log = log};
  return finish(run, engine, chat, stop);
}

auto with_one_error_type(const auto& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(ErrorCode::system, error.what());
  }
}

}  // namespace

Runner::Runner(RunConfig config, RunObserver observer)
    : config_(std::move(config)), observer_(std::move(observer)) {
  validate(config_);
  if (!observer_.on_note) observer_.on_note = [](const std::string&) {};
  if (!observer_.on_progress) observer_.on_progress = [](const Progress&) {};
}

Summary Runner::run(std::stop_token stop) const {
  if (config_.engine.model.empty()) {
    fail(ErrorCode::usage, "--model is missing. Give a hub name or a folder.");
  }
  if (config_.out.empty())
    fail(ErrorCode::usage, "--out is missing. Give a folder for the results.");
  return with_one_error_type([&] { return fill_folder(config_, observer_, stop); });
}

ScoreSummary Runner::score(const Output& output, std::stop_token stop) const {
  return with_one_error_type([&] { return score_rows(config_, output, stop); });
}

const char* version() { return ROLLMARK_VERSION; }

}  // namespace rollmark
