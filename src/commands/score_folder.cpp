#include "commands/score_folder.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/ordered_work.h"
#include "commands/finish_folder.h"
#include "commands/group_scorer.h"
#include "commands/progress_meter.h"
#include "commands/report.h"
#include "commands/score.h"
#include "report/page.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

/// Few, so that a kill loses little of a slow reward's work.
constexpr std::size_t rows_in_a_folder_batch = 32;

void refuse_data_as_out(const RunConfig& config) {
  for (const std::string& path : config.data.paths) {
    std::error_code ignored;
    if (!fs::equivalent(path, config.out, ignored)) continue;
    fail(ErrorCode::usage, "{}: it is both DATA and --out. Give a new folder with --out.", path);
  }
}

void refuse_file_name(const fs::path& out) {
  const std::set<fs::path> of_tables{".jsonl", ".json", ".csv", ".tsv", ".parquet"};
  if (!of_tables.contains(out.extension()) || fs::is_directory(out)) return;
  fail(ErrorCode::usage,
       "{0}: --out names a folder. For a file of scored rows, leave it out and add > {0}",
       out.string());
}

/// Whether the folder's rows can stay. Throws if it holds anything but this scoring.
bool can_resume(const RunFolder& folder, const Manifest& now) {
  const std::optional<Manifest> earlier = folder.earlier_manifest();
  if (!earlier) return false;
  if (earlier->scored_from != now.scored_from) {
    fail(ErrorCode::usage, "{}: it holds {}. Give another folder with --out.",
         folder.path().string(),
         earlier->scored_from.empty() ? "a run" : "the scores of other responses");
  }
  check_same_run(folder.path(), *earlier, now);
  return changed_functions(*earlier, now).empty() && earlier->scored_under == now.scored_under;
}

/// What scoring does not change: a run's trees, and what its rollouts cost.
void copy_from_run(const fs::path& run, const RunFolder& folder) {
  for (const char* name : {"trees.jsonl", "spent.json"}) {
    if (!exists(run / name) || exists(folder.path() / name)) continue;
    replace_file(folder.path() / name, [&](File& copy) {
      File original = File::open(run / name);
      std::string block(1 << 20, '\0');
      while (const std::size_t size = original.read_some(block)) copy.append({block.data(), size});
    });
  }
}

void score_remaining(const ScoringPlan& plan, const RunConfig& config, const RewardSet& rewards,
                     RolloutLog& log, const RunObserver& observer, const std::stop_token& stop) {
  const ResponseSet& responses = plan.responses();
  const GroupScorer scorer(plan, config.data, rewards);
  std::vector<bool> is_done(responses.size());
  for (std::size_t index = 0; index < responses.size(); ++index)
    is_done[index] = log.is_done(index);
  ProgressMeter meter(
      observer, {std::ssize(responses), std::ranges::count(is_done, true), 0, [] { return 0; }});
  std::size_t next = 0;
  const auto next_batch = [&]() -> Work {
    std::vector<std::size_t> batch;
    for (std::size_t rows = 0; next < responses.size() && rows < rows_in_a_folder_batch; ++next) {
      if (!is_done[next]) rows += responses.rows_in(batch.emplace_back(next));
    }
    if (batch.empty()) return nullptr;
    return [&, batch](const std::stop_token& abandon) -> Delivery {
      return [&, batch, records = scorer.score(batch, abandon)] {
        for (std::size_t i = 0; i < batch.size(); ++i) {
          log.append(batch[i], records[i].lines);
          meter.add(records[i]);
        }
      };
    };
  };
  work_in_order(scoring_threads(config, rewards), next_batch, stop);
}

Summary fill_with_scores(const RunConfig& config, const Session& session,
                         const std::function<void()>& load, const RunObserver& observer,
                         const std::stop_token& stop) {
  refuse_data_as_out(config);
  refuse_file_name(config.out);
  const ScoringPlan plan(config, session, stop);
  const Manifest& manifest = plan.manifest();
  if (!plan.kept_verifiers().empty())
    observer.on_note(
        "No new reward is a verifier, so the run's verdicts stay, with a weight of 0.");
  const RunFolder folder(config.out);
  const bool resumes = can_resume(folder, manifest);
  load();
  folder.reopen();
  if (!resumes) {
    fs::remove(folder.rollouts_path());
    folder.write_manifest(manifest);
  }
  if (is_whole_run(config.data)) copy_from_run(config.data.paths[0], folder);
  RolloutLog log(folder.rollouts_path(), plan.responses(), manifest.group_sizes(), stop);
  score_remaining(plan, config, session.rewards(), log, observer, stop);
  return finish_folder(folder, log, manifest, stop);
}

/// The page comes once the indexes of scoring are gone, since it needs one of its own.
Summary with_page(Summary summary, const std::string& folder, const RunObserver& observer,
                  const std::stop_token& stop) {
  write_or_warn([&] { report_runs({folder}, "", stop); }, observer.on_note);
  return summary;
}

}  // namespace

Summary score_into_folder(const RunConfig& given, const RunObserver& observer,
                          const std::stop_token& stop) {
  const RunConfig config = with_options_of_source(given);
  Session session(config, Session::Purpose::score, observer.on_note, stop);
  const auto load = [&session] { session.load(); };
  return with_page(fill_with_scores(config, session, load, observer, stop), config.out, observer,
                   stop);
}

Summary score_into_folder(const Session& session, const RunConfig& given,
                          const std::stop_token& stop) {
  // The session's rewards are built, with their own way to find and to aggregate steps.
  RunConfig config = given;
  config.given_options.insert({"aggregate", "step_separator"});
  config = with_options_of_source(config);
  const RunObserver observer{session.note(), [](const Progress&) {}};
  return with_page(
      fill_with_scores(config, session, [] {}, observer, stop), config.out, observer, stop);
}

}  // namespace rollmark
