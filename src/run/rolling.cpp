#include "run/rolling.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.h"
#include "core/spec.h"
#include "run/attempt.h"
#include "run/manifest.h"
#include "run/model_store.h"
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
  const bool has_guide = run.problems.kind() == RunKind::guided;
  Tally tally(run.config.n, run.rewards.verifier(),
              has_guide ? std::optional(run.guide.needs()) : std::nullopt);
  for (std::size_t index = 0; index < run.problems.size(); ++index) {
    throw_if_stopped(stop);
    tally.add(run.problems.at(index).problem.id, run.log.read(index));
  }
  Summary summary = tally.summary();
  const Spent spent = run.folder.read_spent();
  summary.policy.computed = spent.computed_tokens;
  summary.policy.seconds = spent.seconds - spent.guide_seconds;
  summary.guide.computed = spent.guide_tokens;
  summary.guide.seconds = spent.guide_seconds;
  return summary;
}

/// `load` gives the policy's engine, and is called only if there is work.
Summary finish(const Attempt::Parts& run, const std::function<Engine&()>& load,
               const ChatFormat& chat, const std::stop_token& stop) {
  if (run.log.damaged_lines() > 0) {
    run.observer.on_note(
        fmt::format("{} lines of rollouts.jsonl are damaged. They are kept in {}, and their groups "
                    "are made again.",
                    run.log.damaged_lines(), run.log.damaged_path().string()));
  }
  if (Attempt attempt(run); attempt.has_work()) {
    run.folder.remove_summary();
    attempt.run(load(), chat, stop);
  }
  run.log.finish(stop);
  Summary summary = summarise(run, stop);
  run.folder.write_summary(summary);
  return summary;
}

void check_rewards(const RunConfig& config, const RewardSet& rewards, const ProblemSet& problems,
                   const Toolbox& toolbox) {
  if (config.n == 1) refuse_pairs(rewards);
  if (rewards.needs().reference == Need::required && !problems.missing_references().empty()) {
    throw Error(ErrorCode::input, problems.missing_references());
  }
  if (rewards.needs().reads_tools && !problems.has_tools())
    fail(ErrorCode::usage, "--reward tool needs a tool. Give one with --tool.");
  const std::vector<std::string> names = toolbox.names();
  for (const std::string& text : config.rewards) {
    const Spec spec(text);
    if (spec.kind != "tool" || spec.model.empty() || std::ranges::count(names, spec.model) > 0)
      continue;
    fail(ErrorCode::usage, "--reward tool:{}: no tool has that name. The tools are: {}.",
         spec.model, fmt::join(names, ", "));
  }
}

void warn_about_tools(const RunConfig& config, const ProblemSet& problems, const Toolbox& toolbox,
                      const RunObserver& observer) {
  const std::vector<std::string> names = toolbox.names();
  for (const auto& [name, place] : problems.tools_named()) {
    if (std::ranges::count(names, name) > 0) continue;
    observer.on_note(
        fmt::format("{}: tools_kwargs has \"{}\", which no tool gets. The tools are: {}.", place,
                    name, fmt::join(names, ", ")));
    break;
  }
  if (config.sampling.ignore_eos)
    observer.on_note("With --ignore-eos, a turn's calls run only if --stop or --stop-id ends it.");
}

ChatFormat chat_format(const RunConfig& config, const ModelFiles& model, const Toolbox& toolbox,
                       const std::string& now, const RunObserver& observer) {
  ChatFormat chat(Tokenizer(model.tokenizer_folder), model.tokenizer_folder,
                  {.template_file = config.chat_template,
                   .now = now,
                   .variables = config.chat_template_kwargs,
                   .tools = toolbox.schemas()});
  if (chat.has_template()) return chat;
  if (config.system || !toolbox.tools().empty()) {
    fail(ErrorCode::usage,
         "{} needs a chat template, and the model has none. Give one with --chat-template.",
         config.system ? "--system" : "--tool");
  }
  observer.on_note("The model has no chat template, so prompts go to it as plain text.");
  return chat;
}

}  // namespace

Summary fill_folder(const RunConfig& given, RunKind kind, const RunObserver& observer,
                    const std::stop_token& stop) {
  const Toolbox toolbox(given.tools, stop);
  const ProblemSet problems(given.data, kind, step_separator_of(given), stop);
  if (problems.size() == 0) observer.on_note("No row falls into this shard.");
  const RunConfig wanted = with_default_reward(given, problems, observer);
  ModelStore models(wanted, stop, observer.on_note);
  const RewardSet rewards(wanted, models);
  check_rewards(wanted, rewards, problems, toolbox);
  const RewardSet guide = make_guide(wanted, models);

  const ModelFiles model = find_model(wanted.engine, stop, observer.on_note, problems.has_tools());
  const RunFolder folder(wanted.out);
  Manifest manifest = make_manifest(wanted, problems, model, toolbox, stop);
  manifest.fingerprints["reward"] = models.fingerprint();
  const std::optional<Manifest> earlier = folder.read_manifest();
  const ChatFormat chat =
      chat_format(wanted, model, toolbox, earlier.value_or(manifest).started, observer);
  if (problems.has_tools()) warn_about_tools(wanted, problems, toolbox, observer);
  const GroupMaker maker({manifest.config, kind, chat, toolbox, rewards, guide},
                         model.config.end_tokens, observer);
  Model& policy = models.add_policy(model, chat.tokenizer());
  const auto load = [&]() -> Engine& {
    models.load();
    return policy.engine();
  };
  if (earlier) {
    folder.check_same_run(*earlier, manifest);
  } else {
    // A model that does not load must not claim the folder.
    load();
    folder.write_manifest(manifest);
  }

  RolloutLog log(folder.rollouts_path(), problems, wanted.n, stop);
  const Attempt::Parts run{.config = manifest.config,
                           .observer = observer,
                           .problems = problems,
                           .rewards = rewards,
                           .folder = folder,
                           .log = log,
                           .maker = maker,
                           .guide = guide};
  return finish(run, load, chat, stop);
}

}  // namespace rollmark
