#include "cli/run_command.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/file.h"
#include "base/strings.h"
#include "cli/interrupt.h"
#include "cli/progress_display.h"
#include "cli/summary_display.h"
#include "commands/merge.h"
#include "commands/report.h"
#include "io/columns.h"
#include "options/options.h"
#include "rollmark/runner.h"

namespace rollmark::cli {
namespace {

/// For a person at a terminal.
std::string readable(std::string_view lines) {
  std::string text;
  for (const std::string_view line : split(trimmed(lines), '\n')) {
    const Json row = parse_json(line);
    text += fmt::format("--- sample {}, {}", text_of(row["sample"]), text_of(row["finish_reason"]));
    if (!row["reward"].is_null()) text += ", reward " + text_of(row["reward"]);
    text += fmt::format("\n{}\n", text_of(row["error"].is_null() ? row["response"] : row["error"]));
  }
  return printable(text, "\n\t");
}

int print_rollouts(const RunConfig& config, const std::stop_token& stop) {
  File out = File::standard_output();
  const bool is_terminal = isatty(out.descriptor()) != 0;
  const bool is_read = is_terminal && config.out.empty();
  const auto write = [&](std::string_view lines) {
    out.append(is_read ? readable(lines) : std::string(lines));
  };
  ProgressDisplay display("problems");
  RunObserver observer = display.observer();
  // A bar would be drawn into the rollouts.
  if (is_terminal) observer.on_progress = nullptr;
  const Summary summary = Runner(config, observer).stream(write, stop);
  if (summary.failed == 0) return 0;
  observer.on_note(
      fmt::format("{} rollouts failed. The first: {}", summary.failed, summary.first_failure));
  return 1;
}

}  // namespace

int run_command(const RunConfig& config, const std::stop_token& stop) {
  if (layout_of(config).has_tools) allow_time_to_release_tools();
  if (config.dry_run) {
    File::standard_output().append(with_display("problems", &Runner::describe, config, stop));
    return 0;
  }
  if (config.out == "-" || (config.out.empty() && !config.data.prompts.empty()))
    return print_rollouts(config, stop);
  Summary summary = with_display("problems", &Runner::run, config, stop);
  // An agent runs its calls itself.
  if (config.agent.is_set()) summary.tools.reset();
  return conclude(summary, config.out);
}

int label_command(const RunConfig& config, const std::stop_token& stop) {
  if (layout_of(config).has_tools) allow_time_to_release_tools();
  return conclude(with_display("problems", &Runner::label, config, stop), config.out);
}

int report_command(const std::vector<std::string>& folders, const std::string& out,
                   const std::stop_token& stop) {
  fmt::print("{}\n", report_runs(folders, out, stop).string());
  return 0;
}

int compare_command(const std::vector<std::string>& folders, bool by_id, bool as_json,
                    const std::stop_token& stop) {
  if (folders.size() != 2) {
    fail(ErrorCode::usage, "compare takes two run folders, and was given {}. See its --help.",
         folders.size());
  }
  const CompareSummary summary = compare(folders[0], folders[1], by_id, stop);
  for (const std::string& caution : summary.cautions) fmt::print(stderr, "{}\n", caution);
  File::standard_output().append(as_json ? summary.json + '\n' : summary.table);
  return 0;
}

int merge_command(const std::vector<std::string>& folders, const std::string& out,
                  const std::stop_token& stop) {
  const auto note = [](const std::string& line) { fmt::print(stderr, "{}\n", line); };
  return conclude(merge_shards(folders, out, note, stop), out,
                  "The shards' command, with this --out and no --shard, tries them again.");
}

}  // namespace rollmark::cli
