#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "base/file.h"
#include "base/json.h"
#include "io/problem_ids.h"

namespace rollmark {

/// A file of JSON lines with a group of them for each problem. Groups are appended whole as they
/// finish, and a later group of a problem replaces an earlier one. Not thread-safe.
class GroupLog {
 public:
  struct Place {
    int sample = 0;
    int group_size = 1;
    bool failed = false;
    int part = 0;
    int parts = 1;
    /// See `GroupSizes::least`.
    int least_size = group_size;
  };
  /// Throws if the row is none of this file's.
  using Identify = std::function<Place(const Json& row)>;

  /// Finds the whole groups of an earlier attempt, and cuts off a group that was half written.
  GroupLog(std::filesystem::path path, const ProblemIds& problems, const Identify& identify,
           const std::stop_token& stop);

  /// Whether the problem has a group with no failure and no missing sample.
  bool is_done(std::size_t problem) const;
  /// Whole lines that are none of this run's. They have been copied to `damaged_path`.
  std::int64_t damaged_lines() const { return damaged_lines_; }
  std::filesystem::path damaged_path() const;

  /// Gives the problem's rows one at a time, if it has any.
  void read(std::size_t problem, const std::function<void(Json)>& take) const;
  void append(std::size_t problem, std::string_view lines, bool has_failure);

  using Append = std::function<void(std::size_t problem, std::string_view lines, bool has_failure)>;
  /// Replaces the file, at one stroke, by the groups that `write` appends. Until then `read` gives
  /// the earlier ones.
  void rewrite(const std::function<void(const Append&)>& write);

  /// Leaves one group for each problem, in input order, safe on the disk.
  void put_in_order(const std::stop_token& stop);

 private:
  struct Extent {
    std::uint64_t offset = 0;
    /// 0 if there is no group yet.
    std::uint64_t size = 0;
    bool has_failure = false;
    /// Known only of the groups that `scan` has found.
    int samples = 0;
  };

  void scan(const ProblemIds& problems, const Identify& identify, const std::stop_token& stop);
  void set_aside(std::string_view line);

  std::filesystem::path path_;
  File file_;
  std::vector<Extent> extents_;
  std::int64_t damaged_lines_ = 0;
};

}  // namespace rollmark
