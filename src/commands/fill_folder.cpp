#include "commands/fill_folder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "base/machine.h"
#include "base/ordered_work.h"
#include "commands/report.h"
#include "commands/rescoring.h"
#include "commands/run_loop.h"
#include "report/page.h"
#include "run_folder/summary_builder.h"

namespace rollmark {
namespace {

/// A run that ends early must end at once. A larger one leaves its page to `rollmark report`.
constexpr std::uintmax_t quickly_reported_bytes = 8 << 20;

Summary summarise(const RunLoop::Parts& run, const Manifest& manifest,
                  const std::stop_token& stop) {
  SummaryBuilder builder(manifest);
  std::size_t next = 0;
  const auto next_problem = [&]() -> Work {
    if (next == run.problems.size()) return nullptr;
    return [&, index = next++](const std::stop_token&) -> Delivery {
      return [&builder, row = run.problems.at(index), group = run.log.read(index)] {
        builder.add(row.problem.id, *row.columns, group);
      };
    };
  };
  const int threads = manifest.config.engine.threads;
  work_in_order(threads != 0 ? threads : cores_allowed(), next_problem, stop);
  return builder.summary(read_cost(run.folder.path()));
}

void report(const RunLoop::Parts& run, const PolicyFiles& policy, const std::stop_token& stop) {
  write_or_warn([&] { report_run(run.folder.path(), policy.tokenizer, stop); },
                run.observer.on_note);
}

/// `load` is called only if there is work.
void do_remaining(const RunLoop::Parts& run, const std::function<void()>& load,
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
    load();
    run.folder.reopen();
    loop.run(stop);
  } catch (const ServersDown& error) {
    fail(ErrorCode::system, "{}\nWhat is finished is kept in {}. The same command resumes it.",
         error.what(), run.folder.path().string());
  }
}

/// A finished run keeps the verdicts of its release, but not those of a function that was edited.
/// One that goes on must not mix old scores with new.
void update_scores(const FolderJob& job, const RunLoop::Parts& run, const GroupMaker& maker,
                   Manifest stored, const Manifest& now, const std::stop_token& stop) {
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
    run.make = [&, layout](const ProblemRow& row, RolloutGroup earlier,
                           const std::stop_token& stop) {
      // A group with steps is made anew, and any other keeps its rollouts.
      const std::int64_t kept = earlier.marks.empty() ? generated_tokens(earlier) : 0;
      GroupRecord record =
          record_of(row, maker.make(manifest.config, row, std::move(earlier), stop), layout);
      record.generated -= kept;
      return record;
    };
    return;
  }
  run.in_flight = job.workers->tasks_in_flight(run.in_flight);
  run.make = [&](const ProblemRow& row, const RolloutGroup&, const std::stop_token& stop) {
    return job.workers->make(manifest, row, stop);
  };
}

}  // namespace

Summary fill_folder(RunConfig wanted, const FolderJob& job, const RunObserver& observer,
                    const std::stop_token& stop) {
  const ProblemSet& problems = job.problems;
  if (problems.size() == 0) observer.on_note("No row falls into this shard.");
  const RunFolder folder(wanted.out);
  std::optional<Manifest> earlier = folder.earlier_manifest();
  // A run on servers that never got a row must not stand in the way of its corrected command.
  if (earlier && !earlier->config.server.urls.empty() && !folder.has_rollouts()) earlier.reset();
  // A folder is read and compared without asking its servers.
  if (earlier && !wanted.server.urls.empty() && !wanted.max_context)
    wanted.max_context = earlier->config.max_context;
  job.policy.complete(wanted);
  Manifest manifest = job.session.manifest_for(wanted);
  manifest.fingerprints = job.session.fingerprints_for(manifest, job.policy.files(), stop);
  manifest.fingerprints["data"] = problems.fingerprint();
  manifest.fingerprints["data_of_all_shards"] = problems.whole_fingerprint();
  if (const auto& model = job.policy.files().folder; !model.empty())
    manifest.model_folder = std::filesystem::absolute(model);
  if (const auto& words = job.policy.files().tokenizer_folder; !words.empty())
    manifest.tokenizer_folder = std::filesystem::absolute(words);
  if (earlier) manifest.started = earlier->started;
  const GroupMaker maker(wanted, job.session.parts_for(wanted, job.policy), manifest.started,
                         observer.on_note);
  if (problems.layout().has_tools)
    warn_about_tools(wanted, problems, job.session.toolbox(), observer);
  const auto load = [&] {
    job.load(wanted);
    manifest.served_from = job.policy.files().served_from;
    if (earlier) folder.check_same_run(*earlier, manifest);
  };
  if (earlier) {
    folder.check_same_run(*earlier, manifest);
  } else {
    // A model that does not load must not claim the folder.
    load();
    folder.write_manifest(manifest);
  }

  RolloutLog log(folder.rollouts_path(), problems, wanted.n, stop);
  RunLoop::Parts run{observer, problems, folder, log, nullptr, 0};
  assign_work(job, manifest, maker, run);
  try {
    if (earlier) update_scores(job, run, maker, *earlier, manifest, stop);
    do_remaining(run, load, stop);
  } catch (const Error&) {
    if (folder.has_rollouts() && file_size(folder.rollouts_path()) < quickly_reported_bytes)
      report(run, job.policy.files(), {});
    throw;
  }
  log.finish(stop);
  Summary summary = summarise(run, manifest, stop);
  folder.write_summary(summary);
  report(run, job.policy.files(), stop);
  return summary;
}

}  // namespace rollmark
