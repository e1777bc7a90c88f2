#include "report/statistics.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "report/short_names.h"

namespace rollmark {
namespace {

constexpr double most_bins = 20;
constexpr std::size_t most_causes = 10;

using Rollouts = std::vector<const Glance*>;
using Reading = std::function<double(const Glance&)>;

/// The least of 1, 2, 5, 10, 20, 50 ..., or of their tenths, that is no less than `width`.
double round_width(double width) {
  const double power = std::pow(10, std::floor(std::log10(width)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= width) return factor * power;
  }
  return 10 * power;
}

/// Bins of a round width, with the count and the mean reward of each. Null if there is no value.
Json histogram(const Rollouts& rollouts, const Reading& read) {
  double least = INFINITY;
  double most = -least;
  bool are_whole = true;
  for (const Glance* rollout : rollouts) {
    const double value = read(*rollout);
    if (std::isnan(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
    are_whole &= value == std::floor(value);
  }
  if (least > most) return nullptr;
  // The last term keeps bins apart where the values are equal, or differ only by rounding.
  const double width = round_width(std::max(
      {most / most_bins - least / most_bins, are_whole ? 1.0 : 1e-300, std::abs(most) * 1e-4}));
  // 0.3 / 0.1 is just below 3.
  const auto number_of_bin = [width](double value) { return std::floor(value / width + 1e-9); };
  const double first = number_of_bin(least);
  const auto size = static_cast<std::size_t>(number_of_bin(most) - first) + 1;
  std::vector<std::int64_t> counts(size);
  std::vector<double> rewards(size);
  std::vector<double> scored(size);
  for (const Glance* rollout : rollouts) {
    const double value = read(*rollout);
    if (std::isnan(value)) continue;
    const auto bin = static_cast<std::size_t>(number_of_bin(value) - first);
    ++counts[bin];
    if (std::isnan(rollout->reward)) continue;
    rewards[bin] += rollout->reward;
    ++scored[bin];
  }
  Json means = Json::array();
  for (std::size_t bin = 0; bin < size; ++bin)
    means.push_back(scored[bin] > 0 ? Json(rewards[bin] / scored[bin]) : Json());
  return {{"start", first * width},
          {"width", width},
          {"whole", are_whole},
          {"counts", counts},
          {"mean_rewards", means}};
}

/// Causes that differ only in their numbers are one.
Json causes_of(const Rollouts& failed, const RolloutIndex& index) {
  struct Cause {
    std::string example;
    std::int64_t count = 0;
    bool varies = false;
  };
  std::map<std::string, Cause> by_shape;
  for (const Glance* rollout : failed) {
    const std::string& failure = index.failures.at(rollout->number);
    std::string shape = failure;
    std::erase_if(shape, [](char letter) { return letter >= '0' && letter <= '9'; });
    Cause& cause = by_shape.try_emplace(shape, Cause{failure}).first->second;
    ++cause.count;
    cause.varies |= cause.example != failure;
  }
  std::vector<Cause> causes;
  causes.reserve(by_shape.size());
  for (auto& [shape, cause] : by_shape) causes.push_back(std::move(cause));
  std::ranges::sort(causes, {},
                    [](const Cause& one) { return std::pair(-one.count, one.example); });
  Json list = Json::array();
  std::int64_t others = std::ssize(failed);
  for (const Cause& cause : causes | std::views::take(most_causes)) {
    const char* start = cause.varies ? "With differing numbers, such as: " : "";
    list.push_back({{"cause", start + without_folders(cause.example)}, {"count", cause.count}});
    others -= cause.count;
  }
  if (others > 0) list.push_back({{"cause", "other causes"}, {"count", others}});
  return list;
}

const char* verdicts_in(const IndexedGroup& group) {
  const std::optional<double> rate = group.pass_rate();
  if (!rate) return "unjudged";
  if (*rate == 0) return "wrong";
  return *rate == 1 ? "correct" : "mixed";
}

/// Counts the groups by their verdicts, and by whether their rewards differ. Equal rewards give
/// advantages of 0.
Json signal_of(const std::vector<IndexedGroup>& groups) {
  std::map<std::string, std::int64_t> varied;
  std::map<std::string, std::int64_t> equal;
  std::int64_t too_few = 0;
  for (const IndexedGroup& group : groups) {
    std::vector<double> rewards;
    for (const Glance& rollout : group.rollouts) {
      if (!std::isnan(rollout.reward)) rewards.push_back(rollout.reward);
    }
    if (rewards.size() < 2) {
      ++too_few;
      continue;
    }
    const bool differ = std::ranges::min(rewards) != std::ranges::max(rewards);
    ++(differ ? varied : equal)[verdicts_in(group)];
  }
  return {{"varied", varied}, {"equal", equal}, {"too_few", too_few}};
}

}  // namespace

Json statistics_of(const RolloutIndex& index) {
  Rollouts good;
  Rollouts failed;
  double prompt_tokens = 0;
  for (const IndexedGroup& group : index.groups) {
    prompt_tokens += std::fmax(group.prompt_tokens, 0);
    for (const Glance& rollout : group.rollouts)
      (rollout.has_failed ? failed : good).push_back(&rollout);
  }
  Json scores = Json::array();
  for (std::size_t i = 0; i < index.rewards.size(); ++i) {
    const auto score = [&index, i](const Glance& rollout) { return index.score(rollout, i); };
    scores.push_back({{"name", index.rewards[i]}, {"histogram", histogram(good, score)}});
  }
  return {{"rollouts", good.size() + failed.size()},
          {"damaged_lines", index.damaged_lines},
          {"prompt_tokens", prompt_tokens},
          {"rewards", histogram(good, &Glance::reward)},
          {"lengths", histogram(good, &Glance::tokens)},
          {"scores", scores},
          {"failures", causes_of(failed, index)},
          {"groups", signal_of(index.groups)}};
}

}  // namespace rollmark
