#pragma once

#include <cmath>
#include <cstdint>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/file.h"
#include "base/json.h"

namespace rollmark {

/// Where a line is in its file.
struct LinePlace {
  std::uint64_t offset = 0;
  std::size_t size = 0;
};

/// What the statistics need of a rollout. A value that it lacks is NaN.
struct Glance {
  LinePlace line{};
  double tokens = 0;
  /// Counted only for the first of a group.
  double prompt_tokens = 0;
  double reward = NAN;
  /// In the order of `RolloutIndex::rewards`. It may be shorter.
  std::vector<double> scores{};
  /// Empty unless it failed.
  std::string failure{};

  double score(std::size_t index) const { return index < scores.size() ? scores[index] : NAN; }
};

struct IndexedGroup {
  /// As the file spells it, in JSON.
  std::string id;
  std::vector<Glance> rollouts;
};

/// The whole groups of a rollouts.jsonl, which may still be growing.
struct RolloutIndex {
  std::vector<IndexedGroup> groups;
  std::vector<std::string> rewards;
  std::int64_t damaged_lines = 0;
};

/// A group has `n` rows. Where that is 0, its rows say how many.
RolloutIndex index_rollouts(const File& file, int n, const std::stop_token& stop);

/// The last line of trees.jsonl for each id.
std::unordered_map<std::string, LinePlace> index_trees(const File& file,
                                                       const std::stop_token& stop);

Json read_row(const File& file, const LinePlace& line);

/// The result of reading rows, or null if one is damaged in a field that the index skips.
Json unless_damaged(const std::function<Json()>& read);

}  // namespace rollmark
