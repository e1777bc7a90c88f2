#include "cli/export_command.h"

#include <fmt/format.h>

#include "export/export.h"
#include "rollmark/runner.h"

namespace rollmark::cli {

int export_command(const RunConfig& config, const std::stop_token& stop) {
  const ExportSummary summary = Runner(config).export_rollouts(stop);
  fmt::print(stderr, "Rollouts: {}, of which {} had failed. {}Rows written: {}\n", summary.rollouts,
             summary.failed, left_out_text(summary.left_out), summary.written);
  return 0;
}

}  // namespace rollmark::cli
