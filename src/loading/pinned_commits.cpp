#include "loading/pinned_commits.h"

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/json.h"
#include "base/strings.h"
#include "io/data_files.h"
#include "loading/model_origin.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

/// Empty if the file is absent or damaged. Whoever needs the run reports that.
Json stored_run(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return Json::object();
  const Json stored = Json::parse(read_file(file), nullptr, /*allow_exceptions=*/false);
  return stored.is_object() ? stored : Json::object();
}

std::string stored_text(const Json& stored, const char* path) {
  const Json::json_pointer place(path);
  return stored.contains(place) && stored[place].is_string() ? stored[place].get<std::string>()
                                                             : "";
}

/// A run.json of an earlier release names a commit only in the path of a folder in the cache.
void add_commit_in_path(const std::string& name, const fs::path& folder, HubCommits& commits) {
  const std::optional<HubRepo> repo = HubRepo::named(name);
  if (!repo) return;
  const std::string place = "/models--" + replaced(repo->name, "/", "--") + "/snapshots";
  if (folder.parent_path().string().ends_with(place)) commits.emplace(name, folder.filename());
}

HubCommits stored_commits(const Json& stored) {
  HubCommits commits;
  const Json listed = stored.value("hub_commits", Json::object());
  for (const auto& [name, commit] : listed.items()) {
    if (commit.is_string()) commits[name] = commit.get<std::string>();
  }
  add_commit_in_path(stored_text(stored, "/config/model"), stored_text(stored, "/model_folder"),
                     commits);
  add_commit_in_path(stored_text(stored, "/config/tokenizer"),
                     stored_text(stored, "/tokenizer_folder"), commits);
  return commits;
}

/// The run's other models are not pinned, since one may score it again to use a newer reward model.
HubCommits commit_of_base(const Json& stored) {
  const fs::path folder = stored_text(stored, "/model_folder");
  if (folder.empty()) return {};
  try {
    const std::string base = base_name_of(read_adapter_config(folder));
    return {{base, stored_commits(stored).at(base)}};
  } catch (const std::exception&) {
    return {};  // The model is no adapter, or its base is not on the hub.
  }
}

}  // namespace

HubCommits pinned_commits(const RunConfig& config) {
  HubCommits commits;
  if (!config.out.empty()) commits = stored_commits(stored_run(fs::path(config.out) / "run.json"));
  commits.merge(commit_of_base(stored_run(run_json_of(config.data))));
  return commits;
}

}  // namespace rollmark
