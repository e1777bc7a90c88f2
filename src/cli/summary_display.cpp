#include "cli/summary_display.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/strings.h"
#include "report/page.h"
#include "rollout/names.h"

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

std::string interval(const Estimate& share) {
  return fmt::format("{} ({:.1f} to {:.1f})", percent(share.value), 100 * share.low,
                     100 * share.high);
}

void print_selection(const std::vector<Selection>& selection) {
  constexpr const char* line = "{:<7}{:<25}{:<25}{:<25}{}\n";
  fmt::print(line, "k", "best score", "weighted vote", "majority vote", "pass@k");
  for (const Selection& rules : selection) {
    fmt::print(line, rules.k, interval(rules.best_score.value()),
               interval(rules.weighted_vote.value()), interval(rules.majority_vote),
               interval(rules.pass));
  }
}

void print_sources(const std::map<std::string, SourceSummary>& sources) {
  constexpr std::size_t most_printed = 30;
  if (sources.size() < 2 || sources.size() > most_printed) return;
  for (const auto& [name, own] : sources) {
    const std::string accuracy =
        own.pass_at_k.empty() ? "no verdict" : percent(own.pass_at_k.at(1));
    print_row(name == sources.begin()->first ? "pass@1 by source" : "",
              fmt::format("{:<11}{}", accuracy, printable(name)));
  }
}

std::string tokens_text(const Cost& cost) {
  return fmt::format("{} requested, {} generated, {} computed", cost.requested, cost.generated,
                     cost.computed);
}

void print_summary(const Summary& summary, const std::string& folder) {
  print_row("problems", std::to_string(summary.problems));
  print_row("rollouts", std::to_string(summary.rollouts));
  if (summary.drawn > summary.rollouts) print_row("drawn", std::to_string(summary.drawn.value()));
  print_row("failed", std::to_string(summary.failed));
  if (summary.mean_reward) print_row("mean reward", fmt::format("{:.3f}", *summary.mean_reward));
  if (!summary.selection.empty() && summary.selection[0].best_score) {
    print_selection(summary.selection);
  } else {
    for (const auto& [k, chance] : summary.pass_at_k)
      print_row(fmt::format("pass@{}", k), percent(chance));
    if (summary.majority_vote) print_row("majority vote", percent(*summary.majority_vote));
  }
  print_sources(summary.by_source);
  if (summary.labels)
    print_row("steps",
              fmt::format("{}, of which {} right", summary.labels->steps, summary.labels->right));
  if (summary.tools) print_row("tool calls", calls_text(*summary.tools));

  const Cost& cost = summary.policy;
  if (cost.requested > 0) print_row("tokens", tokens_text(cost));
  if (cost.seconds > 0) {
    print_row("time", fmt::format("{:.1f} s, {:.0f} generated tokens/s", cost.seconds,
                                  static_cast<double>(cost.generated) / cost.seconds));
  }
  if (summary.guide.requested > 0) {
    print_row("guide's tokens", tokens_text(summary.guide));
    print_row("guide's time", fmt::format("{:.1f} s", summary.guide.seconds));
  }
  print_row("run folder", folder);
  if (const auto page = std::filesystem::path(folder) / page_name; is_regular_file(page))
    print_row("report", page.string());
}

}  // namespace

int conclude(const Summary& summary, const std::string& out, std::string_view remedy) {
  if (summary.failed > 0) {
    fmt::print(stderr, "{} rollouts failed. The first: {}\n{}\n", summary.failed,
               summary.first_failure, remedy);
  }
  print_summary(summary, out);
  if (std::fflush(stdout) != 0) {
    fail(ErrorCode::system, "Cannot print the summary. It is in {}/summary.json.", out);
  }
  return summary.failed > 0 ? 1 : 0;
}

}  // namespace rollmark::cli
