#pragma once

#include <cmath>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/file.h"
#include "base/json.h"
#include "rollout/rollout_group.h"

namespace rollmark {

/// Where a line is in its file.
struct LinePlace {
  std::uint64_t offset = 0;
  std::size_t size = 0;
};

/// What the statistics need of a rollout. A value that it lacks is NaN.
struct Glance {
  LinePlace line{};
  double reward = NAN;
  float tokens = 0;
  /// Its key in the index's `scores` and `failures`.
  std::uint32_t number = 0;
  /// See `DrawRecord`.
  float weight = 1;
  bool has_failed = false;
  /// Unset if it has failed, or has no verifier's score.
  std::optional<bool> correct{};
};

struct IndexedGroup {
  /// As the file spells it, in JSON.
  std::string id;
  std::vector<Glance> rollouts;
  double prompt_tokens = 0;

  /// The share of right verdicts among all that were drawn. Unset if it has none.
  std::optional<double> pass_rate() const;
};

/// The whole groups of a rollouts.jsonl, which may still be growing.
struct RolloutIndex {
  std::vector<IndexedGroup> groups;
  std::vector<std::string> rewards;
  /// A column for each of the `rewards`. It may end early.
  std::vector<std::deque<double>> scores;
  std::unordered_map<std::uint32_t, std::string> failures;
  std::int64_t damaged_lines = 0;

  double score(const Glance& rollout, std::size_t reward) const;
};

struct IndexRules {
  GroupSizes sizes;
  /// The names of the scores that say right or wrong.
  std::set<std::string> verifiers;
};

RolloutIndex index_rollouts(const File& file, const IndexRules& rules, const std::stop_token& stop);

/// The last line of trees.jsonl for each id.
std::unordered_map<std::string, LinePlace> index_trees(const File& file,
                                                       const std::stop_token& stop);

Json read_row(const File& file, const LinePlace& line);

/// The result of reading rows, or null if one is damaged in a field that the index skips.
Json unless_damaged(const std::function<Json()>& read);

}  // namespace rollmark
