#pragma once

#include "io/problem_set.h"
#include "rollout/rollout_group.h"
#include "run_folder/group_log.h"

namespace rollmark {

/// A problem's group as the files hold it.
struct GroupLines {
  std::string rollouts;
  /// Empty in a run with no guide, and where the stored one stays.
  std::string tree{};
  bool has_failure = false;
};

GroupLines lines_of(const ProblemRow& row, const RolloutGroup& group, RowLayout layout);

/// rollouts.jsonl and, in a run with a guide, trees.jsonl beside it. Not thread-safe.
class RolloutLog {
 public:
  RolloutLog(const std::filesystem::path& path, const ProblemIds& problems, const GroupSizes& sizes,
             const std::stop_token& stop);

  std::size_t problems() const { return problems_; }
  /// Whether the problem has a group with no failed or missing rollout.
  bool is_done(std::size_t problem) const;
  std::int64_t damaged_lines() const;
  std::filesystem::path damaged_path() const { return rows_.damaged_path(); }

  /// The problem's group, without its tree. Empty if it has none. Several threads may read at once.
  RolloutGroup read(std::size_t problem) const;
  /// The same, and one of the group's rows, which has the problem's columns.
  RolloutGroup read(std::size_t problem, Json& row) const;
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
