#include "cli/eval_command.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/file.h"
#include "cli/progress_display.h"
#include "rollmark/runner.h"

namespace rollmark::cli {

int eval_command(const RunConfig& config, bool as_json, const std::stop_token& stop) {
  const EvalSummary summary = with_display("rows", &Runner::evaluate, config, stop);
  File::standard_output().append(as_json ? summary.json + '\n' : summary.table);
  if (summary.failed > 0) {
    fmt::print(stderr, "{} rows failed. The first: {}\n", summary.failed, summary.first_failure);
  }
  if (!summary.calibration_failure.empty())
    throw Error(ErrorCode::input, summary.calibration_failure);
  return summary.failed > 0 ? 1 : 0;
}

int audit_command(const RunConfig& config, bool as_json, const std::stop_token& stop) {
  const AuditSummary summary = with_display("problems", &Runner::audit, config, stop);
  File::standard_output().append(as_json ? summary.json + '\n' : summary.table);
  return summary.is_fooled ? 1 : 0;
}

}  // namespace rollmark::cli
