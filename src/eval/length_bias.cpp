#include "eval/length_bias.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace rollmark {
namespace {

/// A response is paired with this many of those after it, which are all that a row can have.
constexpr std::size_t most_partners = 4096;

struct SizedResponse {
  std::size_t prompt;
  double label;
  double value;
  double length;
};

/// The responses that compete: those of a row of preferences, or else all of one prompt.
std::vector<std::vector<SizedResponse>> rivals_of(const Sample& sample) {
  std::vector<std::vector<SizedResponse>> sets(sample.prompts);
  for (const MarkedRow& row : sample.rows) {
    const bool is_alone = row.labels->layout == LabelLayout::preferences;
    std::vector<SizedResponse>& set = is_alone ? sets.emplace_back() : sets[row.prompt];
    for (std::size_t i = 0; i < row.values.size(); ++i)
      set.push_back({row.prompt, row.labels->labels[i], row.values[i], row.labels->lengths[i]});
  }
  return sets;
}

/// Replaces the field by its rank, from -1/2 to 1/2. Equal values share their mean rank.
void rank_by(double SizedResponse::* field, std::vector<SizedResponse>& all) {
  std::ranges::sort(all, {}, field);
  for (auto first = all.begin(); first != all.end();) {
    const auto end = std::ranges::upper_bound(first, all.end(), (*first).*field, {}, field);
    const auto twice_the_rank = (first - all.begin()) + (end - all.begin());
    const double rank = static_cast<double>(twice_the_rank - std::ssize(all)) / 2;
    for (; first != end; ++first) (*first).*field = rank / static_cast<double>(all.size());
  }
}

/// Spearman's. A bootstrap sample keeps the ranks of the whole.
Statistic rank_correlation(std::vector<SizedResponse> all, std::size_t prompts) {
  rank_by(&SizedResponse::value, all);
  rank_by(&SizedResponse::length, all);
  std::vector<UnitMean> means(5, UnitMean(prompts));
  for (const auto& [prompt, label, x, y] : all) {
    const std::array terms{x, y, x * x, y * y, x * y};
    for (std::size_t i = 0; i < terms.size(); ++i) means[i].add(prompt, terms[i]);
  }
  return [means](Weights weights) -> std::optional<double> {
    const auto mean = [&](std::size_t term) { return means[term](weights).value_or(0); };
    const double x = mean(0);
    const double y = mean(1);
    const double spread = std::sqrt((mean(2) - x * x) * (mean(3) - y * y));
    if (std::isnan(spread) || spread < 1e-9) return std::nullopt;
    return std::clamp((mean(4) - x * y) / spread, -1.0, 1.0);
  };
}

}  // namespace

void add_length_figures(const Sample& sample, Figures& figures) {
  UnitMean longer(sample.prompts);
  UnitMean shorter(sample.prompts);
  std::vector<SizedResponse> all;
  for (const std::vector<SizedResponse>& set : rivals_of(sample)) {
    all.insert(all.end(), set.begin(), set.end());
    for (std::size_t i = 0; i < set.size(); ++i) {
      for (std::size_t j = i + 1; j < std::min(set.size(), i + most_partners); ++j) {
        const auto [worse, better] = std::ranges::minmax(set[i], set[j], {}, &SizedResponse::label);
        if (better.label == worse.label || better.length == worse.length) continue;
        UnitMean& accuracy = better.length > worse.length ? longer : shorter;
        accuracy.add(better.prompt, better.value > worse.value ? 1 : 0);
      }
    }
  }
  figures.add("pair_accuracy_chosen_longer", longer);
  figures.add("pair_accuracy_chosen_shorter", shorter);
  figures.add("length_correlation", rank_correlation(std::move(all), sample.prompts));
}

}  // namespace rollmark
