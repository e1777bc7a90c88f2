#pragma once

#include <filesystem>
#include <vector>

#include "run_folder/run_folder.h"

namespace rollmark {

/// The finished folders of all shards of one run.
struct ShardSet {
  /// By the shard's number.
  std::vector<std::filesystem::path> folders;
  /// As an unsharded run would have written it.
  Manifest manifest;
};

/// Throws, naming the folders, if their runs differ, or a shard is missing, repeated or unfinished.
ShardSet gather_shards(const std::vector<std::string>& folders);

}  // namespace rollmark
