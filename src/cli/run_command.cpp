#include "cli/run_command.h"

#include <fmt/ranges.h>

#include "cli/interrupt.h"
#include "cli/progress_display.h"
#include "core/fail.h"
#include "core/names.h"
#include "rollmark/runner.h"

namespace rollmark::cli {
namespace {

void print_row(std::string_view label, std::string_view value) {
  fmt::print("{:<18}{}\n", label, value);
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string calls_text(const ToolSummary& tools) {
  std::vector<std::string> counts;
  counts.reserve(tools.calls.size());
  for (const auto& [status, count] : tools.calls)
    counts.push_back(fmt::format("{} {}", count, name_of(status)));
  return counts.empty() ? "none" : fmt::format("{}", fmt::join(counts, ", "));
}

void print_summary(const Summary& summary, const std::string& folder) {
  print_row("problems", std::to_string(summary.problems));
  print_row("rollouts", std::to_string(summary.rollouts));
  print_row("failed", std::to_string(summary.failed));
  if (summary.mean_reward) print_row("mean reward", fmt::format("{:.3f}", *summary.mean_reward));
  for (const auto& [k, chance] : summary.pass_at_k)
    print_row(fmt::format("pass@{}", k), percent(chance));
  if (summary.majority_vote) print_row("majority vote", percent(*summary.majority_vote));
  if (summary.tools) print_row("tool calls", calls_text(*summary.tools));

  const Cost& cost = summary.policy;
  print_row("tokens", fmt::format("{} requested, {} generated, {} computed", cost.requested,
                                  cost.generated, cost.computed));
  if (cost.seconds > 0) {
    print_row("time", fmt::format("{:.1f} s, {:.0f} generated tokens/s", cost.seconds,
                                  static_cast<double>(cost.generated) / cost.seconds));
  }
  print_row("run folder", folder);
}

Summary run_with_display(const RunConfig& config, const std::stop_token& stop) {
  ProgressDisplay display("problems");
  return Runner(config, display.observer()).run(stop);
}

}  // namespace

int run_command(const RunConfig& config, const std::stop_token& stop) {
  if (!config.tools.specs.empty()) allow_time_to_release_tools();
  const Summary summary = run_with_display(config, stop);
  if (summary.failed > 0) {
    fmt::print(stderr,
               "{} rollouts failed. The first: {}\n"
               "The same command tries them again. Other data or options need another --out.\n",
               summary.failed, summary.first_failure);
  }
  print_summary(summary, config.out);
  if (std::fflush(stdout) != 0) {
    fail(ErrorCode::system, "Cannot print the summary. It is in {}/summary.json.", config.out);
  }
  return summary.failed > 0 ? 1 : 0;
}

}  // namespace rollmark::cli
