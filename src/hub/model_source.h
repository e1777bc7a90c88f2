#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "hub/hub_repo.h"

namespace rollmark {

/// Finds a model's files: in a folder, or on the Hugging Face hub through the standard cache.
/// All files of a hub model come from one commit.
class ModelSource {
 public:
  using Note = std::function<void(const std::string&)>;

  /// `anchor` is a file that must exist; it settles the commit. `note` hears about downloads.
  ModelSource(std::string name, const std::string& anchor, std::stop_token stop, Note note = {});

  const std::string& name() const { return name_; }
  /// Where the files found so far lie.
  const std::filesystem::path& folder() const { return folder_; }

  /// The file's path, after any download, or nothing if the model has no such file.
  std::optional<std::filesystem::path> find(const std::string& file);
  /// Whether the hub, which cannot be asked now, may have this file that the cache lacks.
  bool may_lack(const std::string& file) const;

 private:
  std::optional<std::filesystem::path> fetch(const std::string& file);

  std::string name_;
  std::stop_token stop_;
  Note note_;
  std::filesystem::path folder_;
  HubRepo repo_;
  /// Set for a folder, under HF_HUB_OFFLINE, and once the hub has failed to answer.
  bool local_only_ = false;
};

}  // namespace rollmark
