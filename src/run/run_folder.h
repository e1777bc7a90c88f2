#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "core/file.h"
#include "core/stepped_group.h"
#include "rollmark/runner.h"

namespace rollmark {

/// The content of run.json: all that decides a run's result.
struct Manifest {
  RunConfig config;
  /// By the key of the option that names the files.
  std::map<std::string, std::string> fingerprints;
  /// Where the model was. For one from the hub, this names its commit.
  std::string model_folder;
  /// Local time. Templates that print the date see this one, also after a resume.
  std::string started;
  /// The tools' schemas, as a JSON list. Empty if there are none.
  std::string tools{};
  /// `run` or `label`.
  std::string command = "run";
  /// The guide's values lie from 0 to 1, so votes are weighted by them as they are.
  bool guide_is_probability = false;
  /// The number of logits processors, where run.json has it.
  std::optional<std::size_t> processors{};
  /// Where the tokenizer was, for showing tokens. It may be empty.
  std::string tokenizer_folder{};

  RunKind kind() const;
};

/// What keeps two manifests from leading to the same rows. Empty if nothing does.
std::string differences(const Manifest& earlier, const Manifest& now);

/// Reads a folder without locking it.
Manifest read_manifest(const std::filesystem::path& folder);

/// What the rows cannot tell, summed over all attempts.
struct Spent {
  std::int64_t computed_tokens = 0;
  /// With the guide's.
  double seconds = 0;
  std::int64_t guide_tokens = 0;
  double guide_seconds = 0;

  void add(const Spent& more);
};

Spent read_spent(const std::filesystem::path& folder);

/// A run's folder, locked for as long as this object lives.
class RunFolder {
 public:
  /// Creates it if need be. Throws if another process has it.
  explicit RunFolder(std::filesystem::path path);
  ~RunFolder() { lock_.unlock(); }

  /// The manifest of an earlier attempt, if there was one.
  std::optional<Manifest> earlier_manifest() const;
  void write_manifest(const Manifest& manifest) const;
  /// Throws, naming what changed, unless the two manifests lead to the same rows.
  void check_same_run(const Manifest& earlier, const Manifest& now) const;

  void write_spent(const Spent& spent) const;

  void write_summary(const Summary& summary) const;
  /// Removes the summary and the report, which further rollouts would make wrong.
  void reopen() const;

  bool has_rollouts() const;
  std::filesystem::path rollouts_path() const { return path_ / "rollouts.jsonl"; }
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  File lock_;
};

}  // namespace rollmark
