#pragma once

#include "rollout/rollout_group.h"
#include "run_folder/group_log.h"

namespace rollmark {

/// A problem's group as the files hold it.
struct GroupLines {
  std::string rollouts;
  /// Empty in a run with no guide.
  std::string tree{};
  bool has_failure = false;
};

GroupLines lines_of(const ProblemRow& row, const RolloutGroup& group, RowLayout layout);

/// rollouts.jsonl and, in a run with a guide, trees.jsonl beside it. Not thread-safe.
class RolloutLog {
 public:
  /// A group has `n` rows, unless the run has steps: then its rows say how many.
  RolloutLog(const std::filesystem::path& path, const ProblemSet& problems, int n,
             const std::stop_token& stop);

  /// Whether the problem has a group with no failed rollout.
  bool is_done(std::size_t problem) const;
  std::int64_t damaged_lines() const;
  std::filesystem::path damaged_path() const { return rows_.damaged_path(); }

  /// The problem's group, without its tree. Empty if it has none. Several threads may read at once.
  RolloutGroup read(std::size_t problem) const;
  std::vector<Json> read_rows(std::size_t problem) const;
  void append(std::size_t problem, const GroupLines& lines);
  /// Replaces all rollouts: see `GroupLog::rewrite`. The trees stay.
  void rewrite(const std::function<void(const GroupLog::Append&)>& write) { rows_.rewrite(write); }

  /// Leaves one group for each problem, in input order, safe on the disk. In a run that labels,
  /// also writes labels.jsonl.
  void finish(const std::stop_token& stop);

 private:
  std::filesystem::path folder_;
  std::size_t problems_;
  RowLayout layout_;
  GroupLog rows_;
  std::optional<GroupLog> trees_;
};

}  // namespace rollmark
