#include "hub/hub_cache.h"

#include <fstream>
#include <random>

#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

fs::path with_parent_made(fs::path path) {
  fs::create_directories(path.parent_path());
  return path;
}

fs::path cache_root() {
  const std::string older = variable_or("HUGGINGFACE_HUB_CACHE", hub_home() / "hub");
  return variable_or("HF_HUB_CACHE", older);
}

}  // namespace

fs::path hub_home() {
  const fs::path caches = variable_or("XDG_CACHE_HOME", variable_or("HOME", "/tmp") + "/.cache");
  return variable_or("HF_HOME", caches / "huggingface");
}

HubCache::HubCache(const HubRepo& repo)
    : folder_(cache_root() /
              ((repo.is_dataset ? "datasets--" : "models--") + replaced(repo.name, "/", "--"))) {}

fs::path HubCache::listing(const std::string& revision) const {
  return folder_ / "rollmark" / (replaced(revision, "/", "--") + ".json");
}

std::string HubCache::commit_of(const std::string& revision) const {
  const fs::path ref = folder_ / "refs" / revision;
  return fs::exists(ref) ? std::string(trimmed(read_file(ref))) : revision;
}

std::optional<fs::path> HubCache::find(const std::string& revision, const std::string& file) const {
  const fs::path path = folder_ / "snapshots" / commit_of(revision) / file;
  return fs::exists(path) ? std::optional(path) : std::nullopt;
}

fs::path HubCache::blob(const std::string& etag) const {
  return with_parent_made(folder_ / "blobs" / etag);
}

File HubCache::lock_of(const std::string& etag) const {
  const fs::path locks = folder_.parent_path() / ".locks" / folder_.filename();
  return File::create(with_parent_made(locks / (etag + ".lock")));
}

fs::path HubCache::link(const std::string& commit, const std::string& file,
                        const std::string& etag) const {
  fs::path path = with_parent_made(folder_ / "snapshots" / commit / file);
  std::error_code error;
  fs::create_symlink(blob(etag).lexically_relative(path.parent_path()), path, error);
  if (error && !fs::exists(path)) throw fs::filesystem_error("cannot link", path, error);
  return path;
}

// The cache may be read-only.
void HubCache::note_absence(const std::string& commit, const std::string& file) const {
  const fs::path path = folder_ / ".no_exist" / commit / file;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const std::ofstream empty(path);
}

bool HubCache::knows_absence(const std::string& commit, const std::string& file) const {
  return fs::exists(folder_ / ".no_exist" / commit / file);
}

void HubCache::note_commit(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) == commit) return;
  const fs::path draft = folder_ / fmt::format("{}.{}", commit, std::random_device()());
  File::create(draft).append(commit);
  fs::rename(draft, with_parent_made(folder_ / "refs" / revision));
}

}  // namespace rollmark
