#include "commands/report.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/rollout_row.h"
#include "io/whole_run.h"
#include "report/page.h"
#include "report/sample.h"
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

Json describe(const fs::path& folder, const Manifest& manifest,
              const std::optional<Tokenizer>& tokenizer, std::size_t runs,
              const std::stop_token& stop) {
  const fs::path summary = folder / "summary.json";
  const bool is_finished = exists(summary);
  IndexedRun run = index_folder(folder, manifest, stop);
  run.tokenizer = tokenizer;
  const RunConfig& config = manifest.config;
  return {
      {"name", weakly_canonical(folder / "run.json").parent_path().filename().string()},
      {"folder", folder.string()},
      {"command", manifest.command},
      {"started", manifest.started},
      {"finished", is_finished},
      {"model", config.engine.model},
      {"n", config.n},
      {"strategy", name_of(config.search.strategy)},
      {"data", manifest.fingerprints.contains("data") ? manifest.fingerprints.at("data") : ""},
      {"summary", is_finished ? read_json_object(summary) : summary_so_far(run, manifest, stop)},
      {"statistics", statistics_of(run.index)},
      {"disputes", disputes_of(run)},
      {"sample", sample_of(run, runs, stop)}};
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
  Json runs = Json::array();
  for (const std::string& folder : folders) {
    const Manifest manifest = read_manifest(folder);
    require_whole_run(folder);
    runs.push_back(describe(folder, manifest, tokenizer_of(manifest, stop), folders.size(), stop));
  }
  const fs::path given = out.empty() && folders.size() == 1 ? folders[0] : out;
  fs::path file = names_a_page(out) ? given : given / page_name;
  write_page(file, page_of(std::move(runs)));
  return file;
}

void report_run(const fs::path& folder, const std::optional<Tokenizer>& tokenizer,
                const std::stop_token& stop) {
  Json runs = Json::array();
  runs.push_back(describe(folder, read_manifest(folder), tokenizer, 1, stop));
  write_page(folder / page_name, page_of(std::move(runs)));
}

}  // namespace rollmark
