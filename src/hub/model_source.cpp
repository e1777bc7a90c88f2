#include "hub/model_source.h"

#include <algorithm>

#include "base/fail.h"
#include "hub/hub_cache.h"
#include "hub/hub_file.h"

namespace rollmark {

namespace fs = std::filesystem;

ModelSource::ModelSource(std::string name, const Anchors& anchors, std::stop_token stop, Note note,
                         const std::string& commit)
    : name_(std::move(name)), stop_(std::move(stop)), note_(std::move(note)) {
  const std::string& anchor = anchors.front();
  if (fs::is_directory(name_)) {
    folder_ = name_;
    local_only_ = true;
    if (std::ranges::any_of(anchors, [this](const auto& file) { return has(file); })) return;
    fail(ErrorCode::model, "{}: the folder has no {}. Give one written by save_pretrained.", name_,
         anchor);
  }
  const std::optional<HubRepo> repo = HubRepo::named(name_);
  if (fs::exists(name_) || !repo) {
    fail(ErrorCode::model,
         "{}: no such model folder. Give a folder, or a hub name of the form owner/model.", name_);
  }
  repo_ = *repo;
  local_only_ = is_hub_offline();
  const bool is_pinned = !commit.empty() && HubRepo::named(repo_.name + "@" + commit);
  if (is_pinned) repo_.revision = commit;
  std::optional<fs::path> path = fetch_anchor(anchors);
  // The hub may have dropped a commit that the cache still has.
  if (!path && is_pinned) path = cached_anchor(anchors);
  if (!path && is_pinned) {
    fail(ErrorCode::model,
         "{}: the run used its commit {}, which is not in the cache and could not be downloaded. "
         "Check HF_HOME and HF_HUB_OFFLINE, or start a new run with another --out.",
         name_, commit);
  }
  if (!path && local_only_) {
    fail(ErrorCode::model,
         "{}: not a folder, and not in the Hugging Face cache. Check the name, or unset "
         "HF_HUB_OFFLINE to download it.",
         name_);
  }
  if (!path) {
    fail(ErrorCode::model, "{}: not a folder, and the hub has no {} for it. Check the name.", name_,
         anchor);
  }
  folder_ = path->parent_path();
  repo_.revision = folder_.filename();
}

std::optional<fs::path> ModelSource::cached_anchor(const Anchors& anchors) const {
  for (const std::string& anchor : anchors) {
    if (auto path = HubCache(repo_).find(repo_.revision, anchor)) return path;
  }
  return std::nullopt;
}

std::optional<fs::path> ModelSource::fetch_anchor(const Anchors& anchors) {
  try {
    for (const std::string& anchor : anchors) {
      if (auto path = fetch(anchor)) return path;
    }
    return std::nullopt;
  } catch (const Error&) {
    throw_if_stopped(stop_);
    auto cached = cached_anchor(anchors);
    if (!cached) throw;
    use_only_the_cache();
    return cached;
  }
}

void ModelSource::use_only_the_cache() {
  if (note_) note_(fmt::format("The hub does not answer; using the cached copy of {}.", name_));
  local_only_ = true;
}

bool ModelSource::has(const std::string& file) const {
  if (fs::exists(folder_ / file)) return true;
  if (local_only_) return false;
  try {
    const HubFile remote(repo_.name, file, stop_);
    return remote.look_up(repo_.revision).status == HubFile::Status::present;
  } catch (const Error&) {
    throw_if_stopped(stop_);
    return false;
  }
}

std::optional<fs::path> ModelSource::find(const std::string& file) {
  if (fs::exists(folder_ / file)) return folder_ / file;
  if (local_only_) return std::nullopt;
  try {
    return fetch(file);
  } catch (const Error& error) {
    // Weights are fetched last, so a snapshot that has them has all that the hub would add.
    const bool has_weights = fs::exists(folder_ / "model.safetensors") ||
                             fs::exists(folder_ / "adapter_model.safetensors") ||
                             fs::exists(folder_ / "model.safetensors.index.json");
    if (error.code() != ErrorCode::system || !has_weights || file.ends_with(".safetensors")) throw;
    use_only_the_cache();
    return std::nullopt;
  }
}

bool ModelSource::may_lack(const std::string& file) const {
  if (!local_only_ || folder_ == name_ || fs::exists(folder_ / file)) return false;
  return !HubCache(repo_).knows_absence(repo_.revision, file);
}

std::optional<fs::path> ModelSource::fetch(const std::string& file) {
  const HubCache cache(repo_);
  if (local_only_) return cache.find(repo_.revision, file);
  try {
    return fetch_hub_file(repo_, file, note_, stop_);
  } catch (const std::exception& error) {
    throw_if_stopped(stop_);
    if (auto cached = cache.find(repo_.revision, file)) {
      use_only_the_cache();
      return cached;
    }
    const auto* ours = dynamic_cast<const Error*>(&error);
    if (ours != nullptr && ours->code() == ErrorCode::model) throw;
    fail(ErrorCode::system,
         "{}: cannot download {} ({}). Check the network, HF_ENDPOINT and the space in the cache.",
         name_, file, error.what());
  }
}

}  // namespace rollmark
