#include "commands/report.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "commands/report_comparison.h"
#include "commands/report_rewards.h"
#include "io/rollout_row.h"
#include "io/whole_run.h"
#include "report/disputed_rollouts.h"
#include "report/page.h"
#include "report/sample.h"
#include "report/short_names.h"
#include "report/statistics.h"
#include "rollout/names.h"
#include "run_folder/indexed_folder.h"
#include "run_folder/summary_builder.h"
#include "run_folder/summary_json.h"
#include "session/fingerprints.h"
#include "strategy/kinds.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_runs = 24;

/// The run's own tokenizer, if it can be read on this machine. A report downloads nothing.
std::optional<Tokenizer> tokenizer_of(const Manifest& manifest, const std::stop_token& stop) {
  const auto stored = manifest.fingerprints.find("tokenizer");
  for (const std::string& folder : {manifest.tokenizer_folder, manifest.model_folder}) {
    if (stored == manifest.fingerprints.end() || folder.empty()) continue;
    try {
      throw_if_stopped(stop);
      if (tokenizer_fingerprint(folder, !manifest.tools.empty()) == stored->second)
        return Tokenizer(folder);
    } catch (const std::exception& error) {
      if (is_cancellation(error)) throw;
    }
  }
  return std::nullopt;
}

/// What summary.json would say of the groups that are whole.
Json summary_so_far(const IndexedRun& run, const Manifest& manifest, const std::stop_token& stop) {
  SummaryBuilder builder(manifest);
  for (const IndexedGroup& indexed : run.index.groups) {
    throw_if_stopped(stop);
    unless_damaged([&] {
      RolloutGroup group;
      Json row = Json::object();
      for (const Glance& rollout : indexed.rollouts) {
        row = read_row(run.file, rollout.line);
        add_row(row, run.layout, group);
      }
      builder.add(indexed.id, row, group);
      return Json();
    });
  }
  return summary_to_json(builder.summary(read_cost(run.folder)));
}

/// The folder's path, without links and dots.
std::string real_folder(const fs::path& folder) {
  return weakly_canonical(folder / "run.json").parent_path().string();
}

Json describe(const IndexedRun& run, const Manifest& manifest, const std::string& name,
              SamplePlan plan, const std::stop_token& stop) {
  const fs::path summary = run.folder / "summary.json";
  const bool is_finished = exists(summary);
  const RunConfig& config = manifest.config;
  plan.linked = disputed_rollouts(run.index);
  return {
      {"name", name},
      {"command", manifest.command},
      {"started", manifest.started},
      {"finished", is_finished},
      {"model", model_name(config.engine.model)},
      {"n", config.n},
      {"strategy", name_of(config.search.strategy)},
      {"rewards", shown_rewards(config)},
      {"reward_signature", reward_signature(manifest)},
      {"verifier_signature", verifier_signature(manifest)},
      {"summary", is_finished ? read_json_object(summary) : summary_so_far(run, manifest, stop)},
      {"statistics", statistics_of(run.index)},
      {"disputes", shown_disputes(run, plan.linked)},
      {"sample", sample_of(run, plan, stop)}};
}

Json describe_together(const std::vector<std::string>& folders, const std::stop_token& stop) {
  std::vector<Manifest> manifests;
  std::vector<IndexedRun> runs;
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    manifests.push_back(read_manifest(folder));
    require_whole_run(folder);
    runs.push_back(index_folder(folder, manifests.back(), stop));
    paths.push_back(real_folder(folder));
  }
  const std::vector<std::string> names = distinct_names(paths);
  const PageComparison comparison(runs, stop);
  Json described = Json::array();
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const SamplePlan plan{.runs = runs.size(), .wanted_groups = comparison.shared_groups(i)};
    runs[i].tokenizer = tokenizer_of(manifests[i], stop);
    described.push_back(describe(runs[i], manifests[i], names[i], plan, stop));
    described.back()["against_first"] = comparison.shown(i);
    // A tokenizer takes more memory than an index.
    runs[i].tokenizer.reset();
  }
  return described;
}

Json page_of(Json runs) { return {{"version", version()}, {"runs", std::move(runs)}}; }

}  // namespace

fs::path report_runs(const std::vector<std::string>& folders, const std::string& out,
                     const std::stop_token& stop) {
  if (folders.empty()) fail(ErrorCode::usage, "DIR is missing. Give the folder of a run.");
  if (folders.size() > most_runs) {
    fail(ErrorCode::usage, "A page holds up to {} runs, and these are {}. Give fewer.", most_runs,
         folders.size());
  }
  Json runs = describe_together(folders, stop);
  const fs::path given = out.empty() && folders.size() == 1 ? folders[0] : out;
  fs::path file = names_a_page(out) ? given : given / page_name;
  write_page(file, page_of(std::move(runs)));
  return file;
}

void report_run(const fs::path& folder, const std::optional<Tokenizer>& tokenizer,
                const std::stop_token& stop) {
  const Manifest manifest = read_manifest(folder);
  IndexedRun run = index_folder(folder, manifest, stop);
  run.tokenizer = tokenizer;
  Json runs = Json::array();
  runs.push_back(describe(run, manifest, last_name(real_folder(folder)), {}, stop));
  write_page(folder / page_name, page_of(std::move(runs)));
}

}  // namespace rollmark
