#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/file.h"
#include "hub/hub_repo.h"

namespace rollmark {

/// `HF_HOME`, or its default.
std::filesystem::path hub_home();

/// One repository's part of the Hugging Face cache, which other processes use at the same time.
class HubCache {
 public:
  explicit HubCache(const HubRepo& repo);

  /// Where a data set's list of files is kept, for use offline.
  std::filesystem::path listing(const std::string& revision) const;

  /// `revision` is a branch or a commit.
  std::optional<std::filesystem::path> find(const std::string& revision,
                                            const std::string& file) const;

  /// Where the content with this ETag belongs.
  std::filesystem::path blob(const std::string& etag) const;
  /// The file that `huggingface_hub` locks too, while it downloads a blob.
  File lock_of(const std::string& etag) const;

  /// Makes a blob a file of a commit, and gives its path there.
  std::filesystem::path link(const std::string& commit, const std::string& file,
                             const std::string& etag) const;
  void note_absence(const std::string& commit, const std::string& file) const;
  bool knows_absence(const std::string& commit, const std::string& file) const;
  /// A reader finds the old commit or the new one, and never an empty file.
  void note_commit(const std::string& revision, const std::string& commit) const;

 private:
  std::string commit_of(const std::string& revision) const;

  std::filesystem::path folder_;
};

}  // namespace rollmark
