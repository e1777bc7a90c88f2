#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/file.h"
#include "rollmark/runner.h"
#include "run_folder/manifest.h"

namespace rollmark {

/// What the rows cannot tell, summed over all attempts.
struct RunCost {
  std::int64_t computed_tokens = 0;
  /// With the guide's.
  double seconds = 0;
  std::int64_t guide_tokens = 0;
  double guide_seconds = 0;

  void add(const RunCost& more);
};

RunCost read_cost(const std::filesystem::path& folder);

/// Throws, naming the folder and what changed, unless the two manifests lead to the same rows.
void check_same_run(const std::filesystem::path& folder, const Manifest& earlier,
                    const Manifest& now);

/// A run's folder, locked for as long as this object lives.
class RunFolder {
 public:
  /// Creates it if need be. Throws if another process has it.
  explicit RunFolder(std::filesystem::path path);
  ~RunFolder() { lock_.unlock(); }

  /// The manifest of an earlier attempt, if there was one.
  std::optional<Manifest> earlier_manifest() const;
  void write_manifest(const Manifest& manifest) const;

  void write_cost(const RunCost& cost) const;

  void write_summary(const Summary& summary) const;
  /// Removes the summary and the report, which further rollouts would make wrong.
  void reopen() const;

  bool is_finished() const { return std::filesystem::exists(path_ / "summary.json"); }
  bool has_rollouts() const;
  std::filesystem::path rollouts_path() const { return path_ / "rollouts.jsonl"; }
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  File lock_;
};

}  // namespace rollmark
