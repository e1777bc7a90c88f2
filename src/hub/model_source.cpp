#include "hub/model_source.h"

#include "base/fail.h"
#include "hub/hub_cache.h"

namespace rollmark {

namespace fs = std::filesystem;

ModelSource::ModelSource(std::string name, const std::string& anchor, std::stop_token stop,
                         Note note)
    : name_(std::move(name)), stop_(std::move(stop)), note_(std::move(note)) {
  if (fs::is_directory(name_)) {
    folder_ = name_;
    local_only_ = true;
    if (find(anchor)) return;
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
  const auto path = fetch(anchor);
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

std::optional<fs::path> ModelSource::find(const std::string& file) {
  if (fs::exists(folder_ / file)) return folder_ / file;
  if (local_only_) return std::nullopt;
  try {
    return fetch(file);
  } catch (const Error& error) {
    // Weights are fetched last, so a snapshot that has them has all that the hub would add.
    const bool has_weights = fs::exists(folder_ / "model.safetensors") ||
                             fs::exists(folder_ / "model.safetensors.index.json");
    if (error.code() != ErrorCode::system || !has_weights || file.ends_with(".safetensors")) throw;
    if (note_) note_(fmt::format("The hub does not answer; using the cached copy of {}.", name_));
    local_only_ = true;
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
      if (note_) note_(fmt::format("The hub does not answer; using the cached copy of {}.", name_));
      local_only_ = true;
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
