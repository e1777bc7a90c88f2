#include "commands/fill_folder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "commands/finish_folder.h"
#include "commands/report.h"
#include "commands/rescoring.h"
#include "commands/run_loop.h"
#include "report/page.h"
#include "run_folder/growth.h"

namespace rollmark {
namespace {

/// A run that ends early must end at once. A larger one leaves its page to `rollmark report`.
constexpr std::uintmax_t quickly_reported_bytes = 8 << 20;

void report(const RunLoop::Parts& run, const PolicyFiles& policy, const std::stop_token& stop) {
  write_or_warn([&] { report_run(run.folder.path(), policy.tokenizer, stop); },
                run.observer.on_note);
}

/// `begin` is called only if there is work.
void do_remaining(const RunLoop::Parts& run, const std::function<void()>& begin,
                  const std::stop_token& stop) {
  if (run.log.damaged_lines() > 0) {
    run.observer.on_note(
        fmt::format("{} lines of rollouts.jsonl are damaged. They are kept in {}, and their groups "
                    "are made again.",
                    run.log.damaged_lines(), run.log.damaged_path().string()));
  }
  RunLoop loop(run);
  if (!loop.has_work()) return;
  try {
    begin();
    loop.run(stop);
  } catch (const ServersDown& error) {
    fail(ErrorCode::system, "{}\nWhat is finished is kept in {}. The same command resumes it.",
         error.what(), run.folder.path().string());
  }
}

/// A finished run keeps the verdicts of its release, but not those of a function that was edited.
/// One that goes on must not mix old scores with new.
void update_scores(const FolderJob& job, const RunLoop::Parts& run, const GroupMaker& maker,
                   Manifest& stored, const Manifest& now, const std::stop_token& stop) {
  const Staleness stale{stored.scored_under, changed_functions(stored, now)};
  if (stale.version == reward_version && stale.functions.empty()) return;
  const bool is_edited = !stale.functions.empty() && !stored.config.function_versions.empty();
  if (!is_edited && run.folder.is_finished() && !RunLoop(run).has_work()) return;
  run.observer.on_note(fmt::format("{} these rollouts, so they are scored again.",
                                   is_edited ? "Other code scored" : "Another release scored"));
  job.load(now.config);
  job.load_rewards();
  run.folder.reopen();
  rescore_log(run.log, run.problems, maker, now.config, stale, stop);
  stored.scored_under = reward_version;
  stored.config.function_versions = now.config.function_versions;
  run.folder.write_manifest(stored);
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

void assign_work(const FolderJob& job, const Manifest& manifest, const GroupMaker& maker,
                 RunLoop::Parts& run) {
  const RowLayout layout = job.problems.layout();
  run.in_flight = problems_in_flight(manifest.config, layout);
  if (job.workers == nullptr) {
    run.make = [&](const ProblemRow& row, RolloutGroup earlier, const std::stop_token& stop) {
      return make_record(maker, manifest.config, row, std::move(earlier), stop);
    };
    return;
  }
  run.in_flight = job.workers->tasks_in_flight(run.in_flight);
  run.make = [&](const ProblemRow& row, const RolloutGroup& earlier, const std::stop_token& stop) {
    return job.workers->make(manifest, row, earlier, stop);
  };
}

}  // namespace

Manifest planned_manifest(RunConfig wanted, const FolderJob& job,
                          const std::optional<Manifest>& earlier, const std::stop_token& stop) {
  // A folder is read and compared without asking its servers.
  if (earlier && !wanted.server.urls.empty() && !wanted.max_context)
    wanted.max_context = earlier->config.max_context;
  job.policy.complete(wanted);
  Manifest manifest = job.session.manifest_for(wanted);
  manifest.fingerprints = job.session.fingerprints_for(manifest, job.policy.files(), stop);
  manifest.fingerprints["data"] = job.problems.fingerprint();
  manifest.fingerprints["data_of_all_shards"] = job.problems.whole_fingerprint();
  manifest.input_names = job.problems.input_names();
  if (const auto& model = job.policy.files().folder; !model.empty())
    manifest.model_folder = std::filesystem::absolute(model);
  if (const auto& words = job.policy.files().tokenizer_folder; !words.empty())
    manifest.tokenizer_folder = std::filesystem::absolute(words);
  if (earlier) manifest.started = earlier->started;
  return manifest;
}

Summary fill_folder(const RunConfig& wanted, const FolderJob& job, const RunObserver& observer,
                    const std::stop_token& stop) {
  const ProblemSet& problems = job.problems;
  if (problems.size() == 0) observer.on_note("No row falls into this shard.");
  const RunFolder folder(wanted.out);
  std::optional<Manifest> earlier = folder.earlier_manifest();
  // A run on servers that never got a row must not stand in the way of its corrected command.
  if (earlier && !earlier->config.server.urls.empty() && !folder.has_rollouts()) earlier.reset();
  Manifest manifest = planned_manifest(wanted, job, earlier, stop);
  const RunConfig& config = manifest.config;
  const GroupMaker maker(config, job.session.parts_for(config, job.policy), manifest.started,
                         observer.on_note);
  if (problems.layout().has_tools)
    warn_about_tools(config, problems, job.session.toolbox(), observer);
  const auto load = [&] {
    job.load(config);
    manifest.served_from = job.policy.files().served_from;
  };
  if (!earlier) {
    // A model that does not load must not claim the folder.
    load();
    folder.write_manifest(manifest);
  }
  Manifest stored = earlier ? grown(folder.path(), *earlier, manifest, problems, stop) : manifest;
  check_same_run(folder.path(), stored, manifest);
  const bool has_grown = earlier && manifest_to_json(*earlier) != manifest_to_json(stored);

  RolloutLog log(folder.rollouts_path(), problems, stored.group_sizes(), stop);
  RunLoop::Parts run{observer,
                     problems,
                     folder,
                     log,
                     nullptr,
                     0,
                     std::int64_t{config.n} * config.sampling.max_tokens,
                     [&maker] { return maker.sampled_tokens(); }};
  assign_work(job, manifest, maker, run);
  const auto begin = [&] {
    load();
    check_same_run(folder.path(), stored, manifest);
    folder.reopen();
    if (has_grown) folder.write_manifest(stored);
  };
  try {
    if (earlier) update_scores(job, run, maker, stored, manifest, stop);
    do_remaining(run, begin, stop);
  } catch (const Error&) {
    if (folder.has_rollouts() && file_size(folder.rollouts_path()) < quickly_reported_bytes)
      report(run, job.policy.files(), {});
    throw;
  }
  if (std::exchange(stored.earlier_n, std::nullopt) || has_grown) {
    // The groups of the earlier size go first, since the manifest no longer tells of them.
    log.finish(stop);
    folder.write_manifest(stored);
  }
  Summary summary = finish_folder(folder, log, manifest, stop);
  report(run, job.policy.files(), stop);
  return summary;
}

}  // namespace rollmark
