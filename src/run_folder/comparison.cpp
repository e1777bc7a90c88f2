#include "run_folder/comparison.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/seeds.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "metrics/mean_interval.h"
#include "rollout/messages.h"
#include "run_folder/indexed_folder.h"

namespace rollmark {
namespace {

/// Hashes of what may tell a problem from the others, the coarsest first.
using Keys = std::array<std::uint64_t, 3>;

Keys keys_of(const Json& columns, bool by_id) {
  const std::string id = text_of(columns.at("id"));
  if (by_id) return {problem_seed(0, id)};
  const std::vector<Message> prompt = messages_before_reply(columns.at("prompt"));
  // Responses that came without their prompts.
  if (prompt.empty()) return {problem_seed(problem_seed(0, id), text_of(columns.at("reference")))};
  const std::uint64_t question = problem_seed(0, dump_json(messages_to_json(prompt)));
  std::uint64_t task = question;
  for (const auto& [name, value] : columns.items()) {
    if (name == "id" || name == "prompt" || name == "pass_rate" || value.is_null()) continue;
    // A sum, since the order of the columns does not matter.
    task += problem_seed(problem_seed(0, name), text_of(value));
  }
  return {question, task, problem_seed(task, id)};
}

/// By the group's place. A group that has found its partner is removed.
using Unpaired = std::map<std::size_t, Keys>;

Unpaired keys_of(const IndexedRun& run, bool by_id, const std::stop_token& stop) {
  Unpaired keys;
  for (std::size_t place = 0; place < run.index.groups.size(); ++place) {
    throw_if_stopped(stop);
    const Json columns = problem_of(run, run.index.groups[place]);
    unless_damaged([&] { return keys.emplace(place, keys_of(columns, by_id)).second; });
  }
  return keys;
}

/// The place of each key that only one group has.
std::unordered_map<std::uint64_t, std::size_t> unique_keys(const Unpaired& groups,
                                                           std::size_t level) {
  std::unordered_map<std::uint64_t, std::size_t> places;
  std::vector<std::uint64_t> repeated{0};
  for (const auto& [place, keys] : groups) {
    if (!places.try_emplace(keys[level], place).second) repeated.push_back(keys[level]);
  }
  for (const std::uint64_t key : repeated) places.erase(key);
  return places;
}

double change_in(const ProblemPair& pair) { return pair.b.value() - pair.a.value(); }

}  // namespace

std::vector<ProblemPair> pair_problems(const IndexedRun& a, const IndexedRun& b, bool by_id,
                                       const std::stop_token& stop) {
  Unpaired of_a = keys_of(a, by_id, stop);
  Unpaired of_b = keys_of(b, by_id, stop);
  std::vector<ProblemPair> pairs;
  for (std::size_t level = 0; level < Keys().size(); ++level) {
    const auto places_in_a = unique_keys(of_a, level);
    for (const auto& [key, in_b] : unique_keys(of_b, level)) {
      const auto found = places_in_a.find(key);
      if (found == places_in_a.end()) continue;
      const std::size_t in_a = found->second;
      pairs.push_back(
          {in_a, in_b, a.index.groups[in_a].pass_rate(), b.index.groups[in_b].pass_rate()});
      of_a.erase(in_a);
      of_b.erase(in_b);
    }
  }
  std::ranges::sort(pairs, {}, &ProblemPair::in_b);
  return pairs;
}

std::optional<Comparison> compare_pairs(std::vector<ProblemPair> pairs) {
  std::erase_if(pairs, [](const ProblemPair& pair) { return !pair.a || !pair.b; });
  if (pairs.empty()) return std::nullopt;
  std::ranges::sort(pairs, {},
                    [](const ProblemPair& pair) { return std::pair(-change_in(pair), pair.in_b); });
  std::vector<double> of_a;
  std::vector<double> of_b;
  std::vector<double> changes;
  for (const ProblemPair& pair : pairs) {
    of_a.push_back(pair.a.value());
    of_b.push_back(pair.b.value());
    changes.push_back(change_in(pair));
  }
  return Comparison{std::move(pairs), mean_of(of_a), mean_of(of_b), mean_interval(changes)};
}

}  // namespace rollmark
