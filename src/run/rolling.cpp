#include "run/rolling.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.h"
#include "core/machine.h"
#include "remote/capabilities.h"
#include "run/attempt.h"
#include "run/manifest.h"
#include "run/model_store.h"
#include "run/options.h"
#include "run/ordered_work.h"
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

Summary summarise(const Attempt::Parts& run, const Manifest& manifest,
                  const std::stop_token& stop) {
  Tally tally(manifest);
  std::size_t next = 0;
  const auto next_problem = [&]() -> Work {
    if (next == run.problems.size()) return nullptr;
    return [&, index = next++](const std::stop_token&) -> Delivery {
      return [&tally, id = run.problems.at(index).problem.id, group = run.log.read(index)] {
        tally.add(id, group);
      };
    };
  };
  const int threads = run.config.engine.threads;
  work_in_order(threads != 0 ? threads : cores_allowed(), next_problem, stop);
  return tally.summary(read_spent(run.folder.path()));
}

/// `load` is called only if there is work.
void do_remaining(const Attempt::Parts& run, const std::function<void()>& load,
                  const std::stop_token& stop) {
  if (run.log.damaged_lines() > 0) {
    run.observer.on_note(
        fmt::format("{} lines of rollouts.jsonl are damaged. They are kept in {}, and their groups "
                    "are made again.",
                    run.log.damaged_lines(), run.log.damaged_path().string()));
  }
  Attempt attempt(run);
  if (!attempt.has_work()) return;
  try {
    load();
    run.folder.remove_summary();
    attempt.run(stop);
  } catch (const ServersDown& error) {
    fail(ErrorCode::system, "{}\nWhat is finished is kept in {}. The same command resumes it.",
         error.what(), run.folder.path().string());
  }
}

void check_rewards(const RunConfig& config, const RewardSet& rewards, const ProblemSet& problems,
                   const Toolbox& toolbox) {
  if (config.n == 1) refuse_pairs(rewards);
  if (rewards.needs().reference == Need::required && !problems.missing_references().empty()) {
    throw Error(ErrorCode::input, problems.missing_references());
  }
  check_tool_rewards(config, rewards, toolbox);
}

bool gives_probabilities(const RewardSet::Part& part) {
  return part.traits.is_probability || part.calibrator;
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

}  // namespace

Summary fill_folder(const RunConfig& given, RunKind kind, const RunObserver& observer,
                    const std::stop_token& stop) {
  const RunConfig config = checked_for_server(given);
  const Toolbox toolbox(config.tools, stop);
  const ProblemSet problems(config.data, kind, step_separator_of(config), stop);
  if (problems.size() == 0) observer.on_note("No row falls into this shard.");
  RunConfig wanted = with_default_reward(config, problems, observer);
  ModelStore models(wanted, stop, observer.on_note);
  const RewardSet rewards(wanted, models);
  check_rewards(wanted, rewards, problems, toolbox);
  const RewardSet guide = make_guide(wanted, models);

  const auto policy = find_policy(wanted, kind, models, observer.on_note, stop);
  const RunFolder folder(wanted.out);
  std::optional<Manifest> earlier = folder.earlier_manifest();
  // A run on servers that never got a row must not stand in the way of its corrected command.
  if (earlier && !earlier->config.server.urls.empty() && !folder.has_rollouts()) earlier.reset();
  // A folder is read and compared without asking its servers.
  if (earlier && !wanted.server.urls.empty() && !wanted.max_context)
    wanted.max_context = earlier->config.max_context;
  policy->complete(wanted);
  Manifest manifest = make_manifest(wanted, problems, policy->files(), toolbox, stop);
  manifest.fingerprints["reward"] = models.fingerprint();
  manifest.guide_is_probability = kind == RunKind::guided && gives_probabilities(guide.parts()[0]);
  const GroupMaker maker(wanted, {kind, *policy, toolbox, rewards, guide},
                         earlier.value_or(manifest).started, observer);
  if (problems.has_tools()) warn_about_tools(wanted, problems, toolbox, observer);
  const auto load = [&] {
    policy->load(wanted);
    models.load();
  };
  if (earlier) {
    folder.check_same_run(*earlier, manifest);
  } else {
    // A model that does not load must not claim the folder.
    load();
    folder.write_manifest(manifest);
  }

  RolloutLog log(folder.rollouts_path(), problems, wanted.n, stop);
  const Attempt::Parts run{wanted, observer, problems, folder, log, maker};
  do_remaining(run, load, stop);
  log.finish(stop);
  Summary summary = summarise(run, manifest, stop);
  folder.write_summary(summary);
  return summary;
}

}  // namespace rollmark
