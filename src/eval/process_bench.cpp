#include "eval/process_bench.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace rollmark {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A solution is judged rightly by each threshold above `low` and up to `high`.
struct Solution {
  std::size_t prompt;
  bool is_faulty;
  double low = -infinity;
  double high = infinity;
};

Solution solution_of(const MarkedRow& row) {
  const std::vector<bool>& right = row.labels->steps_right;
  const auto first_wrong =
      static_cast<std::size_t>(std::find(right.begin(), right.end(), false) - right.begin());
  Solution solution{.prompt = row.prompt, .is_faulty = first_wrong < right.size()};
  for (std::size_t i = 0; i < first_wrong; ++i)
    solution.high = std::min(solution.high, row.steps[i]);
  if (solution.is_faulty) solution.low = row.steps[first_wrong];
  return solution;
}

double harmonic_mean(double a, double b) { return a + b > 0 ? 2 * a * b / (a + b) : 0; }

struct Accuracies {
  Accuracies(std::span<const Solution> solutions, std::size_t prompts, double threshold)
      : faulty(prompts), clean(prompts) {
    for (const Solution& solution : solutions) {
      const bool is_right = solution.low < threshold && threshold <= solution.high;
      (solution.is_faulty ? faulty : clean).add(solution.prompt, is_right ? 1 : 0);
    }
  }

  std::optional<double> operator()(Weights weights) const {
    const auto of_faulty = faulty(weights);
    const auto of_clean = clean(weights);
    if (!of_faulty || !of_clean) return std::nullopt;
    return harmonic_mean(*of_faulty, *of_clean);
  }

  UnitMean faulty;
  UnitMean clean;
};

/// Passing this value changes one of the two accuracies by so much.
struct Change {
  double at;
  bool is_faulty;
  double by;
};

/// The middle of the best range of thresholds. Unset unless there are faulty and clean solutions.
std::optional<double> best_threshold(std::span<const Solution> solutions) {
  const auto faulty =
      static_cast<double>(std::ranges::count(solutions, true, &Solution::is_faulty));
  const double clean = static_cast<double>(solutions.size()) - faulty;
  if (faulty == 0 || clean == 0) return std::nullopt;
  std::vector<Change> changes;
  for (const Solution& solution : solutions) {
    if (solution.low >= solution.high) continue;
    changes.push_back({solution.low, solution.is_faulty, 1});
    changes.push_back({solution.high, solution.is_faulty, -1});
  }
  std::ranges::sort(changes, {}, &Change::at);

  double faulty_right = 0;
  double clean_right = 0;
  double best_score = -1;
  double best = 0;
  for (std::size_t i = 0; i + 1 < changes.size(); ++i) {
    (changes[i].is_faulty ? faulty_right : clean_right) += changes[i].by;
    const double score = harmonic_mean(faulty_right / faulty, clean_right / clean);
    if (changes[i].at == changes[i + 1].at || score <= best_score) continue;
    best_score = score;
    const double low = std::max(changes[i].at, 0.0);
    const double high = std::min(changes[i + 1].at, 1.0);
    best = std::max(std::midpoint(low, high), std::nextafter(changes[i].at, infinity));
  }
  return best;
}

}  // namespace

void add_process_figures(const Sample& sample, double threshold, Figures& figures) {
  std::vector<Solution> all;
  std::vector<Solution> fitting;
  std::vector<Solution> testing;
  for (const MarkedRow& row : sample.rows) {
    if (row.steps.empty()) continue;
    all.push_back(solution_of(row));
    (sample.is_for_fitting(row.prompt) ? fitting : testing).push_back(all.back());
  }
  const Accuracies given(all, sample.prompts, threshold);
  figures.add("faulty_accuracy", given.faulty);
  figures.add("clean_accuracy", given.clean);
  figures.add("processbench", given);

  const std::optional<double> best = best_threshold(all);
  figures["best_threshold"] = number_or_null(best);
  figures["processbench_best"] =
      number_or_null(Accuracies(all, sample.prompts, best.value_or(0))(figures.each_once()));
  const std::optional<double> fitted = best_threshold(fitting);
  if (!fitted) testing.clear();
  figures.add("processbench_held_out", Accuracies(testing, sample.prompts, fitted.value_or(0)));
}

}  // namespace rollmark
