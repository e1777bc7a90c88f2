#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "hub/hub_repo.h"

namespace rollmark {

/// Finds a model's files: in a folder, or on the Hugging Face hub through the standard cache.
/// All files of a hub model come from one commit.
class ModelSource {
 public:
  using Note = std::function<void(const std::string&)>;
  /// Files of which one must exist. The first that does settles the commit.
  using Anchors = std::vector<std::string>;

  /// `note` hears about downloads. A `commit` takes the place of a hub name's revision.
  ModelSource(std::string name, const Anchors& anchors, std::stop_token stop, Note note = {},
              const std::string& commit = "");

  const std::string& name() const { return name_; }
  /// Where the files found so far lie.
  const std::filesystem::path& folder() const { return folder_; }
  bool is_on_hub() const { return !repo_.name.empty(); }
  /// Only for a model on the hub.
  const std::string& commit() const { return repo_.revision; }

  /// The file's path, after any download, or nothing if the model has no such file.
  std::optional<std::filesystem::path> find(const std::string& file);
  /// Downloads nothing. Only the cache counts if the hub cannot be asked.
  bool has(const std::string& file) const;
  /// Whether the hub, which cannot be asked now, may have this file that the cache lacks.
  bool may_lack(const std::string& file) const;

 private:
  std::optional<std::filesystem::path> cached_anchor(const Anchors& anchors) const;
  std::optional<std::filesystem::path> fetch_anchor(const Anchors& anchors);
  std::optional<std::filesystem::path> fetch(const std::string& file);
  void use_only_the_cache();

  std::string name_;
  std::stop_token stop_;
  Note note_;
  std::filesystem::path folder_;
  HubRepo repo_;
  /// Set for a folder, under HF_HUB_OFFLINE, and once the hub has failed to answer.
  bool local_only_ = false;
};

}  // namespace rollmark
