#include "cli/score_command.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/file.h"
#include "cli/progress_display.h"
#include "cli/summary_display.h"
#include "io/data_files.h"
#include "rollmark/runner.h"

namespace rollmark::cli {
namespace {

/// Such a file would grow for as long as it is read.
void refuse_output_as_input(const DataOptions& data) {
  for (const std::string& file : find_data_files(data.paths)) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored) ||
        !std::filesystem::equivalent(file, "/dev/stdout", ignored))
      continue;
    fail(ErrorCode::usage, "{}: it is both input and output. Write to another file.", file);
  }
}

}  // namespace

int score_command(const RunConfig& config, const std::stop_token& stop) {
  if (!config.out.empty() && config.out != "-")
    return conclude(with_display("problems", &Runner::score_into_folder, config, stop), config.out);
  refuse_output_as_input(config.data);
  File out = File::standard_output();
  const auto write = [&out](std::string_view lines) { out.append(lines); };
  const auto note = [](const std::string& line) { fmt::print(stderr, "{}\n", line); };
  const ScoreSummary summary = Runner(config, {.on_note = note}).score(write, stop);

  fmt::print(stderr, "Rows: {}, failed: {}", summary.rows, summary.failed);
  if (summary.mean_reward) fmt::print(stderr, ", mean reward: {:.4f}", *summary.mean_reward);
  fmt::print(stderr, "\n");
  if (summary.failed == 0) return 0;
  fmt::print(stderr, "The first failure: {}\n", summary.first_failure);
  return 1;
}

}  // namespace rollmark::cli
