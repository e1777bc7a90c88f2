#include "cli/score_command.h"

#include <fmt/format.h>

#include "core/file.h"
#include "rollmark/runner.h"

namespace rollmark::cli {

int score_command(const RunConfig& config, const std::stop_token& stop) {
  File out = File::standard_output();
  const auto write = [&out](std::string_view lines) { out.append(lines); };
  const ScoreSummary summary = Runner(config).score(write, stop);

  fmt::print(stderr, "Rows: {}, failed: {}", summary.rows, summary.failed);
  if (summary.mean_reward) fmt::print(stderr, ", mean reward: {:.4f}", *summary.mean_reward);
  fmt::print(stderr, "\n");
  if (summary.failed == 0) return 0;
  fmt::print(stderr, "The first failure: {}\n", summary.first_failure);
  return 1;
}

}  // namespace rollmark::cli
