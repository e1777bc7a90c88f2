#include "commands/compare.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/fail.h"
#include "base/strings.h"
#include "commands/report_rewards.h"
#include "io/columns.h"
#include "io/whole_run.h"
#include "reward/reward_set.h"
#include "rollout/names.h"
#include "run_folder/comparison.h"
#include "run_folder/indexed_folder.h"
#include "strategy/kinds.h"

namespace rollmark {
namespace {

constexpr std::size_t most_listed_changes = 20;
/// Fewer changes all go one way by chance more than 5% of the time.
constexpr int fewest_telling_changes = 6;

struct ComparedRun {
  Manifest manifest;
  IndexedRun run;

  Json id_at(std::size_t place) const { return parse_json(run.index.groups[place].id); }
};

ComparedRun open_compared(const std::string& folder, const std::stop_token& stop) {
  Manifest manifest = read_manifest(folder);
  require_whole_run(folder);
  if (RewardSet::verifiers(manifest.config).empty()) {
    fail(ErrorCode::input,
         "{0}: no verifier has scored it, so it has no pass rates. Score it with one, or with "
         "verifier=true on your own reward: rollmark score {0} --reward R --out DIR",
         folder);
  }
  IndexedRun run = index_folder(folder, manifest, stop);
  return {std::move(manifest), std::move(run)};
}

std::vector<std::string> cautions_for(const ComparedRun& a, const ComparedRun& b) {
  std::vector<std::string> cautions;
  for (const ComparedRun* one : {&a, &b}) {
    const SearchOptions& search = one->manifest.config.search;
    if (search.strategy == Strategy::vote ||
        (search.strategy != Strategy::sample && !search.guide.empty())) {
      cautions.push_back(fmt::format(
          "{} has the rows that --strategy {} chose, so its pass@1 is not that of its model.",
          one->run.folder.string(), name_of(search.strategy)));
    }
    if (exists(one->run.folder / "summary.json")) continue;
    cautions.push_back(fmt::format("{} is not finished, so only its stored groups count.",
                                   one->run.folder.string()));
  }
  if (verifier_signature(a.manifest) != verifier_signature(b.manifest)) {
    cautions.emplace_back(
        "The runs were scored by different verifiers or releases, which may explain a difference.");
  }
  return cautions;
}

bool has_other_reference(const ProblemPair& pair, const ComparedRun& a, const ComparedRun& b) {
  const Json in_a = problem_of(a.run, a.run.index.groups[pair.in_a]);
  const Json in_b = problem_of(b.run, b.run.index.groups[pair.in_b]);
  return text_of(in_a.value("reference", Json())) != text_of(in_b.value("reference", Json()));
}

Json figures_of(const ComparedRun& one, double pass_at_1) {
  return {{"folder", one.run.folder.string()},
          {"model", one.manifest.config.engine.model},
          {"problems", one.run.index.groups.size()},
          {"pass_at_1", pass_at_1}};
}

Json comparison_to_json(const Comparison& result, const ComparedRun& a, const ComparedRun& b) {
  Json gained = Json::array();
  Json lost = Json::array();
  Json by_problem = Json::array();
  for (const ProblemPair& pair : result.pairs) {
    by_problem.push_back(
        {{"id", b.id_at(pair.in_b)}, {"a", pair.a.value()}, {"b", pair.b.value()}});
    if (pair.b > pair.a) gained.push_back(b.id_at(pair.in_b));
  }
  for (const ProblemPair& pair : std::views::reverse(result.pairs)) {
    if (pair.b < pair.a) lost.push_back(b.id_at(pair.in_b));
  }
  return {{"problems", result.pairs.size()},
          {"difference", result.b - result.a},
          {"low", result.interval ? Json(result.interval->low) : Json()},
          {"high", result.interval ? Json(result.interval->high) : Json()},
          {"a", figures_of(a, result.a)},
          {"b", figures_of(b, result.b)},
          {"gained", gained},
          {"lost", lost},
          {"by_problem", by_problem}};
}

std::string difference_text(const Comparison& result) {
  const double points = 100 * (result.b - result.a);
  if (!result.interval)
    return fmt::format("{:+.1f} points. One problem gives no interval.", points);
  const auto [low, high] = *result.interval;
  const char* verdict = "Neither is clearly better: the interval includes 0.";
  if (low > 0) verdict = "B is better.";
  if (high < 0) verdict = "A is better.";
  const auto changed =
      std::ranges::count_if(result.pairs, [](const ProblemPair& pair) { return pair.a != pair.b; });
  if ((low > 0 || high < 0) && changed < fewest_telling_changes)
    verdict = "Too few problems changed to tell which is better.";
  return fmt::format("{:+.1f} points (95% interval: {:+.1f} to {:+.1f})\n{}", points, 100 * low,
                     100 * high, verdict);
}

std::string changes_text(const char* title, std::vector<ProblemPair> pairs, const ComparedRun& b) {
  std::string text = fmt::format("\n{} on {} problems\n", title, pairs.size());
  for (const ProblemPair& pair : pairs | std::views::take(most_listed_changes)) {
    text += fmt::format("  {:>4.0f}% -> {:>4.0f}%  {}\n", 100 * pair.a.value(),
                        100 * pair.b.value(), printable(excerpt(text_of(b.id_at(pair.in_b)))));
  }
  if (pairs.size() > most_listed_changes) text += "  --json lists the others.\n";
  return text;
}

std::string comparison_text(const Comparison& result, const ComparedRun& a, const ComparedRun& b) {
  std::string text = fmt::format("pass@1 on the {} shared problems\n", result.pairs.size());
  for (const auto& [letter, one, share] : {std::tuple('A', &a, result.a), {'B', &b, result.b}}) {
    text += fmt::format("  {}  {:>5.1f}%  {} (has {} problems)\n", letter, 100 * share,
                        one->run.folder.string(), one->run.index.groups.size());
  }
  std::vector<ProblemPair> gained;
  std::vector<ProblemPair> lost;
  for (const ProblemPair& pair : result.pairs) {
    if (pair.a != pair.b) (pair.b > pair.a ? gained : lost).push_back(pair);
  }
  std::ranges::reverse(lost);
  return fmt::format("{}B - A: {}\n{}{}", text, difference_text(result),
                     changes_text("B gained", gained, b), changes_text("B lost", lost, b));
}

}  // namespace

CompareSummary compare_runs(const std::string& a, const std::string& b, bool by_id,
                            const std::stop_token& stop) {
  const ComparedRun first = open_compared(a, stop);
  const ComparedRun second = open_compared(b, stop);
  const std::vector<ProblemPair> pairs = pair_problems(first.run, second.run, by_id, stop);
  if (pairs.empty()) {
    fail(ErrorCode::input, "{} and {} share no {}. Give two runs on the same problems{}.", a, b,
         by_id ? "id" : "prompt", by_id ? "" : ", or --by-id if only the wording differs");
  }
  const std::optional<Comparison> result = compare_pairs(pairs);
  if (!result) {
    fail(ErrorCode::input,
         "None of the {} shared problems has a verdict in both {} and {}. Resume the runs, which "
         "retries failed rollouts.",
         pairs.size(), a, b);
  }
  CompareSummary summary{.json = "",
                         .table = comparison_text(*result, first, second),
                         .cautions = cautions_for(first, second)};
  if (const std::size_t unjudged = pairs.size() - result->pairs.size(); unjudged > 0) {
    summary.cautions.push_back(
        fmt::format("{} shared problems lack a verdict in one run, and are left out.", unjudged));
  }
  const auto changed = std::ranges::count_if(result->pairs, [&](const ProblemPair& pair) {
    return pair.a != pair.b && has_other_reference(pair, first, second);
  });
  if (changed > 0) {
    summary.cautions.push_back(fmt::format(
        "{} of the gained or lost problems have different references in the two runs.", changed));
  }
  Json figures = comparison_to_json(*result, first, second);
  figures["cautions"] = summary.cautions;
  summary.json = dump_json(figures);
  return summary;
}

}  // namespace rollmark
