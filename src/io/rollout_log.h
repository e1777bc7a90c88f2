#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <stop_token>
#include <vector>

#include "core/file.h"
#include "io/problem_set.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// rollouts.jsonl. Groups are appended whole as they finish, and a later group of a problem
/// replaces an earlier one. Not thread-safe.
class RolloutLog {
 public:
  /// Finds the whole groups of an earlier attempt, and cuts off a group that was half written.
  RolloutLog(std::filesystem::path path, const ProblemSet& problems, int group_size,
             const std::stop_token& stop);

  /// Whether the problem has a group with no failed rollout.
  bool is_done(std::size_t problem) const;
  /// Whole lines that are no rollout of this run. They have been copied to `damaged_path`.
  std::int64_t damaged_lines() const { return damaged_lines_; }
  std::filesystem::path damaged_path() const;

  /// The problem's group, or nothing.
  std::vector<Trajectory> read(std::size_t problem) const;
  void append(std::size_t problem, const ProblemRow& row, std::span<const Trajectory> group);

  /// Leaves one group for each problem, in input order, safe on the disk.
  void put_in_order(const std::stop_token& stop);

 private:
  struct Extent {
    std::uint64_t offset = 0;
    /// 0 if there is no group yet.
    std::uint64_t size = 0;
    bool has_failure = false;
  };

  void scan(const ProblemSet& problems, int group_size, const std::stop_token& stop);
  void set_aside(std::string_view line);

  std::filesystem::path path_;
  File file_;
  std::vector<Extent> extents_;
  bool has_tools_;
  std::int64_t damaged_lines_ = 0;
};

}  // namespace rollmark
