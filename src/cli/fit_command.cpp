#include "cli/fit_command.h"

#include <fmt/format.h>

#include "base/file.h"
#include "cli/progress_display.h"
#include "rollmark/runner.h"

namespace rollmark::cli {

int fit_command(const RunConfig& config, const std::stop_token& stop) {
  const FitSummary summary = with_display("rows", &Runner::fit, config, stop);
  const std::string auroc = summary.auroc_within_problem
                                ? fmt::format("{:.3f}", *summary.auroc_within_problem)
                                : "none: no held-out problem has both labels";
  File::standard_output().append(
      fmt::format("head               {}, on the {} state\n"
                  "examples           {} fitted, {} held out\n"
                  "held-out accuracy  {:.1f}% (with no head: {:.1f}%)\n"
                  "AUROC in a problem {}\n"
                  "calibration error  {:.3f}\n"
                  "Brier score        {:.3f}\n"
                  "log loss           {:.3f}\n"
                  "use it as          head:{}\n",
                  summary.kind, summary.pooling, summary.fitted, summary.held_out,
                  100 * summary.accuracy, 100 * summary.baseline_accuracy, auroc,
                  summary.calibration_error, summary.brier, summary.log_loss, config.out));
  return 0;
}

}  // namespace rollmark::cli
