#include "run_folder/shard_set.h"

#include <map>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

using FoldersByShard = std::map<int, std::vector<std::string>>;

/// The fingerprint of the data is empty for a shard that did not record that of all shards.
Manifest unsharded(Manifest manifest) {
  if (manifest.config.data.shard.count > 1)
    manifest.fingerprints["data"] = manifest.fingerprints["data_of_all_shards"];
  manifest.config.data.shard = {};
  return manifest;
}

/// `whole` takes the first fingerprint of the data that any shard has.
std::string differences_from(Manifest& whole, Manifest shard) {
  std::string& known = whole.fingerprints["data"];
  std::string& own = shard.fingerprints["data"];
  if (known.empty()) known = own;
  if (own.empty()) own = known;
  return differences(whole, shard);
}

void refuse_gaps(const FoldersByShard& by_shard, int count) {
  constexpr std::size_t most_named = 32;
  std::vector<std::string> missing;
  for (int index = 0; index < count && missing.size() < most_named; ++index) {
    if (!by_shard.contains(index)) missing.push_back(fmt::format("{}/{}", index, count));
  }
  if (missing.size() + by_shard.size() < static_cast<std::size_t>(count))
    missing.emplace_back("and more");
  std::vector<std::string> faults;
  if (!missing.empty()) faults.push_back("Missing shards: " + joined(missing, ", ") + ".");
  for (const auto& [index, folders] : by_shard) {
    if (folders.size() == 1) continue;
    faults.push_back(
        fmt::format("The shard {}/{} is repeated: {}.", index, count, joined(folders, " and ")));
  }
  if (!faults.empty())
    fail(ErrorCode::input, "{} Give one folder for each shard.", joined(faults, " "));
}

}  // namespace

ShardSet gather_shards(const std::vector<std::string>& folders) {
  const Manifest first = read_manifest(folders.at(0));
  const int count = first.config.data.shard.count;
  ShardSet set{.folders = {}, .manifest = unsharded(first)};
  FoldersByShard by_shard;
  for (const std::string& folder : folders) {
    const Manifest manifest = read_manifest(folder);
    const Shard& shard = manifest.config.data.shard;
    if (shard.count != count) {
      fail(ErrorCode::input, "{} is the shard {}/{}, and {} is one of {}. Give those of one run.",
           folder, shard.index, shard.count, folders[0], count);
    }
    if (const std::string found = differences_from(set.manifest, unsharded(manifest));
        !found.empty()) {
      fail(ErrorCode::input, "{} and {} hold different runs. From the first to the second: {}.",
           folders[0], folder, found);
    }
    if (manifest.scored_under != first.scored_under) {
      fail(ErrorCode::input,
           "{}: an earlier release scored it, by other rules than the other shards. Delete its "
           "summary.json and run its command again, which scores its rollouts anew.",
           manifest.scored_under < first.scored_under ? folder : folders[0]);
    }
    if (manifest.config.function_versions != first.config.function_versions) {
      fail(ErrorCode::input,
           "{} and {} were scored by other code. Run the command of each again, which scores its "
           "rollouts anew.",
           folders[0], folder);
    }
    by_shard[shard.index].push_back(folder);
    if (shard.index == 0) set.manifest.started = manifest.started;
  }
  refuse_gaps(by_shard, count);
  for (const auto& [index, named] : by_shard) {
    if (fs::exists(set.folders.emplace_back(named[0]) / "summary.json")) continue;
    fail(ErrorCode::input,
         "{}: the shard {}/{} is not finished. Run its command again to resume it.", named[0],
         index, count);
  }
  return set;
}

}  // namespace rollmark
