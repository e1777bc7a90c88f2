#include "commands/head_fitting.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "metrics/auroc.h"
#include "metrics/calibration_error.h"
#include "metrics/logistic.h"

namespace rollmark {
namespace {

constexpr std::array penalties{10.0, 1.0, 0.1, 0.01, 0.001, 0.0001};

using Examples = std::vector<const Example*>;

/// Adaptive sampling has balanced its groups, so each of its rows comes as often as it was drawn.
Examples examples_in(const ExamplesByRow& by_row, const SplitRows& split,
                     const std::set<Part>& wanted) {
  Examples chosen;
  for (std::size_t i = 0; i < by_row.size(); ++i) {
    if (!wanted.contains(split.parts[i])) continue;
    for (const Example& example : by_row[i])
      chosen.insert(chosen.end(), split.rows.labels(i).stands_for, &example);
  }
  return chosen;
}

struct Trial {
  double penalty = 0;
  LinearModel model{};
  double loss = HUGE_VAL;
};

/// By the log loss, since a weighted vote needs probabilities, and not only a ranking.
Trial best_penalty(const ExamplesByRow& by_row, const SplitRows& split,
                   const std::stop_token& stop) {
  const Examples training = examples_in(by_row, split, {Part::training});
  const Examples tuning = examples_in(by_row, split, {Part::tuning});
  Trial best;
  for (const double penalty : penalties) {
    LinearModel model = fit_logistic(training, penalty, !split.is_pairs, stop);
    const double loss = mean_log_loss(model, tuning);
    if (loss > best.loss) break;
    best = {penalty, std::move(model), loss};
  }
  return best;
}

struct ScoredLabel {
  double rank;
  bool label;
};

/// For pairs, that is the share of a problem's pairs that are in the right order.
std::optional<double> auroc_within_problems(const LinearModel& model, const ExamplesByRow& by_row,
                                            const SplitRows& split, Part part) {
  std::map<std::uint64_t, std::vector<ScoredLabel>> problems;
  for (std::size_t row = 0; row < by_row.size(); ++row) {
    if (split.parts[row] != part) continue;
    std::vector<ScoredLabel>& own = problems[split.rows.labels(row).prompt_key];
    for (const Example& example : by_row[row])
      own.push_back({model(example.features), example.label});
  }
  double sum = 0;
  int count = 0;
  for (auto& [key, own] : problems) {
    if (split.is_pairs) own.push_back({0, false});
    std::ranges::sort(own, {}, &ScoredLabel::rank);
    const auto auroc = auroc_of_sorted(own, [](const ScoredLabel&) { return 1; });
    sum += auroc.value_or(0);
    count += auroc ? 1 : 0;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

void measure(const LinearModel& model, const Examples& held_out, bool is_pairs,
             FitSummary& summary) {
  std::vector<Bin> bins(10);
  const std::vector<double> edges = bin_edges({}, 10, Binning::uniform);
  const auto count = static_cast<double>(held_out.size());
  double true_share = 0;
  for (const Example* example : held_out) {
    const double chance = sigmoid(model(example->features));
    const double is_right = chance == 0.5 ? 0.5 : ((chance > 0.5) == example->label ? 1 : 0);
    summary.accuracy += is_right / count;
    summary.brier += std::pow(chance - (example->label ? 1 : 0), 2) / count;
    true_share += (example->label ? 1 : 0) / count;
    bins[bin_of(chance, edges)].add(chance, example->label);
    // A pair is as likely to come in the other order.
    if (is_pairs) bins[bin_of(1 - chance, edges)].add(1 - chance, false);
  }
  summary.held_out = std::ssize(held_out);
  summary.baseline_accuracy = is_pairs ? 0.5 : std::max(true_share, 1 - true_share);
  summary.calibration_error = calibration_error(bins).value().expected;
  summary.log_loss = mean_log_loss(model, held_out);
}

}  // namespace

FittedHead fit_best_head(const SplitRows& split, std::span<const ExamplesByRow> ways,
                         const std::stop_token& stop) {
  using enum Part;
  FittedHead head{};
  double best_auroc = 0;
  for (std::size_t way = 0; way < ways.size(); ++way) {
    const Trial trial = best_penalty(ways[way], split, stop);
    const double auroc = auroc_within_problems(trial.model, ways[way], split, tuning).value_or(0);
    if (auroc < best_auroc) continue;
    best_auroc = auroc;
    head.way = way;
    head.penalty = trial.penalty;
  }
  const ExamplesByRow& by_row = ways[head.way];
  const Examples fitted = examples_in(by_row, split, {training, tuning});
  head.model = fit_logistic(fitted, head.penalty, !split.is_pairs, stop);
  head.summary.fitted = std::ssize(fitted);
  measure(head.model, examples_in(by_row, split, {held_out}), split.is_pairs, head.summary);
  head.summary.auroc_within_problem = auroc_within_problems(head.model, by_row, split, held_out);
  return head;
}

}  // namespace rollmark
