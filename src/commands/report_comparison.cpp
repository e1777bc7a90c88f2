#include "commands/report_comparison.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "report/shown_rollout.h"
#include "run_folder/indexed_folder.h"

namespace rollmark {
namespace {

/// Over all tables of a page. No sample has more groups than its run's table has rows.
constexpr std::size_t most_listed_problems = 2'000;
constexpr std::size_t most_listed_prompt_bytes = 160;

using PlaceQueue = std::vector<std::size_t>;

PlaceQueue gains_in(const Comparison& result) {
  PlaceQueue places;
  for (const ProblemPair& pair : result.pairs) {
    if (pair.b > pair.a) places.push_back(pair.in_a);
  }
  return places;
}

PlaceQueue losses_in(const Comparison& result) {
  PlaceQueue places;
  for (const ProblemPair& pair : std::views::reverse(result.pairs)) {
    if (pair.b < pair.a) places.push_back(pair.in_a);
  }
  return places;
}

/// Each place once. All are below `size`.
PlaceQueue taking_turns(const std::vector<PlaceQueue>& queues, std::size_t size) {
  PlaceQueue merged;
  std::vector<bool> is_taken(size);
  for (std::size_t turn = 0; turn < size; ++turn) {
    for (const PlaceQueue& queue : queues) {
      if (turn >= queue.size() || is_taken[queue[turn]]) continue;
      is_taken[queue[turn]] = true;
      merged.push_back(queue[turn]);
    }
  }
  return merged;
}

Json shown_result(const Comparison& result) {
  return {{"problems", result.pairs.size()},
          {"a", result.a},
          {"b", result.b},
          {"difference", result.b - result.a},
          {"low", result.interval ? Json(result.interval->low) : Json()},
          {"high", result.interval ? Json(result.interval->high) : Json()},
          {"gained", gains_in(result).size()},
          {"lost", losses_in(result).size()}};
}

Json shown_pair(const ProblemPair& pair, const IndexedRun& a, const IndexedRun& b) {
  const IndexedGroup& group = b.index.groups[pair.in_b];
  return {{"first_id", shown_id(parse_json(a.index.groups[pair.in_a].id))},
          {"id", shown_id(parse_json(group.id))},
          {"prompt", shown_prompt(problem_of(b, group), most_listed_prompt_bytes)},
          {"a", number_or_null(pair.a)},
          {"b", number_or_null(pair.b)}};
}

}  // namespace

PageComparison::PageComparison(std::span<const IndexedRun> runs, const std::stop_token& stop)
    : runs_(runs) {
  for (const IndexedRun& run : runs.subspan(1)) {
    const std::vector<ProblemPair> pairs = pair_problems(runs[0], run, false, stop);
    Pairing& pairing = pairings_.emplace_back();
    for (const ProblemPair& pair : pairs) pairing.pairs.emplace(pair.in_a, pair);
    pairing.result = compare_pairs(pairs);
  }
  if (!pairings_.empty()) order_ = order_problems();
}

std::vector<std::size_t> PageComparison::order_problems() const {
  const std::vector<IndexedGroup>& groups = runs_[0].index.groups;
  const PlaceQueue drawn = drawing_order(groups);
  std::vector<PlaceQueue> gains;
  std::vector<PlaceQueue> losses;
  std::vector<PlaceQueue> at_random;
  for (const Pairing& pairing : pairings_) {
    const auto is_shared = [&pairing](std::size_t place) { return pairing.pairs.contains(place); };
    std::ranges::copy_if(drawn, std::back_inserter(at_random.emplace_back()), is_shared);
    if (!pairing.result) continue;
    gains.push_back(gains_in(*pairing.result));
    losses.push_back(losses_in(*pairing.result));
  }
  const std::size_t size = groups.size();
  return taking_turns(
      {taking_turns(gains, size), taking_turns(losses, size), taking_turns(at_random, size)}, size);
}

std::vector<ProblemPair> PageComparison::ordered_pairs(std::size_t run) const {
  const auto& pairs = pairings_[run - 1].pairs;
  std::vector<ProblemPair> ordered;
  for (const std::size_t place : order_) {
    if (const auto found = pairs.find(place); found != pairs.end())
      ordered.push_back(found->second);
  }
  return ordered;
}

std::vector<std::size_t> PageComparison::shared_groups(std::size_t run) const {
  if (run == 0) return order_;
  std::vector<std::size_t> places;
  std::ranges::transform(ordered_pairs(run), std::back_inserter(places), &ProblemPair::in_b);
  return places;
}

Json PageComparison::listed_problems(std::size_t run) const {
  std::vector<ProblemPair> pairs = ordered_pairs(run);
  pairs.resize(std::min(pairs.size(), most_listed_problems / pairings_.size()));
  std::ranges::sort(pairs, {}, &ProblemPair::in_b);
  Json rows = Json::array();
  for (const ProblemPair& pair : pairs) {
    Json row = unless_damaged([&] { return shown_pair(pair, runs_[0], runs_[run]); });
    if (!row.is_null()) rows.push_back(std::move(row));
  }
  return rows;
}

Json PageComparison::shown(std::size_t run) const {
  if (run == 0) return nullptr;
  const Pairing& pairing = pairings_[run - 1];
  return {{"shared", pairing.pairs.size()},
          {"result", pairing.result ? shown_result(*pairing.result) : Json()},
          {"problems", listed_problems(run)}};
}

}  // namespace rollmark
