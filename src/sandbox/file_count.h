#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rollmark {

/// Counts the files, folders and links in a sandbox's writable places, from outside. Each takes
/// kernel memory that a folder's size leaves out, and bubblewrap cannot limit their number.
class FileCount {
 public:
  /// The sandbox is complete once its output holds `started`.
  explicit FileCount(std::string started) : started_(std::move(started)) {}
  FileCount(const FileCount&) = delete;
  FileCount& operator=(const FileCount&) = delete;
  ~FileCount();

  /// `output` is all of it so far, with bubblewrap's report. Throws if the places cannot be seen.
  std::uint64_t count(std::string_view output);

 private:
  void open_places(std::string_view output);

  std::string started_;
  std::array<int, 2> places_{-1, -1};
  std::optional<std::chrono::steady_clock::time_point> first_failure_;
};

/// The output without what bubblewrap writes at its start for `--info-fd`.
std::string_view without_sandbox_report(std::string_view output);

}  // namespace rollmark
