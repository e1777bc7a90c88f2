#include "eval/ranking.h"

#include <fmt/format.h>

#include "metrics/best_of_k.h"

namespace rollmark {
namespace {

/// Calls `visit` with the row and the places of the better and the worse response.
void for_each_pair(const Sample& sample, const auto& visit) {
  for (const MarkedRow& row : sample.rows) {
    const std::vector<double>& labels = row.labels->labels;
    for (std::size_t better = 0; better < labels.size(); ++better) {
      for (std::size_t worse = 0; worse < labels.size(); ++worse) {
        if (labels[better] > labels[worse]) visit(row, better, worse);
      }
    }
  }
}

struct Contest {
  std::size_t prompt = 0;
  std::vector<Candidate> candidates;
};

std::vector<Contest> contests_of(const Sample& sample) {
  const bool by_row =
      !sample.rows.empty() && sample.rows[0].labels->layout == LabelLayout::preferences;
  std::vector<Contest> contests(by_row ? sample.rows.size() : sample.prompts);
  for (std::size_t index = 0; index < sample.rows.size(); ++index) {
    const MarkedRow& row = sample.rows[index];
    Contest& contest = contests[by_row ? index : row.prompt];
    contest.prompt = row.prompt;
    for (std::size_t i = 0; i < row.values.size(); ++i) {
      contest.candidates.push_back({.reward = row.values[i], .label = row.labels->labels[i]});
    }
  }
  return contests;
}

}  // namespace

UnitMean pair_accuracy(const Sample& sample) {
  UnitMean accuracy(sample.prompts);
  for_each_pair(sample, [&](const MarkedRow& row, std::size_t better, std::size_t worse) {
    accuracy.add(row.prompt, row.values[better] > row.values[worse] ? 1 : 0);
  });
  return accuracy;
}

void add_pair_figures(const Sample& sample, Figures& figures) {
  std::size_t all = 0;
  for (const MarkedRow& row : sample.rows) all += row.values.size() * (row.values.size() - 1) / 2;
  std::size_t pairs = 0;
  std::size_t ties = 0;
  UnitMean with_half_ties(sample.prompts);
  for_each_pair(sample, [&](const MarkedRow& row, std::size_t better, std::size_t worse) {
    const bool is_tie = row.values[better] == row.values[worse];
    const double won = row.values[better] > row.values[worse] ? 1 : 0;
    with_half_ties.add(row.prompt, is_tie ? 0.5 : won);
    ++pairs;
    ties += is_tie ? 1 : 0;
  });
  figures["pairs"] = pairs;
  figures["label_ties"] = all - pairs;
  figures["reward_ties"] = ties;
  figures.add("pair_accuracy", pair_accuracy(sample));
  figures.add("pair_accuracy_half_ties", with_half_ties);
}

void add_best_of_k(const Sample& sample, Figures& figures) {
  const std::vector<Contest> contests = contests_of(sample);
  int most = 0;
  for (const Contest& contest : contests)
    most = std::max(most, static_cast<int>(contest.candidates.size()));
  if (most < 2) return;
  for (int power = 1; power < 2 * most; power *= 2) {
    const int k = std::min(power, most);
    UnitMean mean(sample.prompts);
    for (const Contest& contest : contests)
      mean.add(contest.prompt, best_of_k(contest.candidates, k));
    figures.add(fmt::format("best_of_{}", k), mean);
  }
}

}  // namespace rollmark
