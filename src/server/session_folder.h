#pragma once

#include <mutex>
#include <unordered_set>

#include "run_folder/run_folder.h"
#include "run_folder/summary_builder.h"

namespace rollmark::server {

/// A run folder that grows by one finished session at a time, and is whole after each. Thread-safe.
class SessionFolder {
 public:
  /// Goes on from what an earlier server left there. Throws if that had another model or options.
  SessionFolder(const std::string& path, const Manifest& manifest);

  const std::filesystem::path& path() const { return folder_.path(); }
  bool is_empty() const { return !folder_.has_rollouts(); }

  /// The id, with a number after it if an earlier session had it. No later one gets the same.
  std::string claim_id(const std::string& wanted);
  void add(const Json& columns, const RolloutGroup& group, const std::vector<Json>& rows);

 private:
  void read_earlier();

  std::mutex mutex_;
  RunFolder folder_;
  SummaryBuilder summary_;
  RunCost cost_;
  std::optional<File> file_;
  std::unordered_set<std::string> ids_;
};

}  // namespace rollmark::server
