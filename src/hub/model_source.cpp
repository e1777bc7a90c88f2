#include "hub/model_source.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/bridge.h"
#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

bool is_switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  const std::string word = lowered(value == nullptr ? "" : value);
  return word == "1" || word == "true" || word == "yes" || word == "on";
}

bool is_hub_name(std::string_view name) {
  const auto is_name_letter = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  const auto is_name_part = [&](std::string_view part) {
    return !part.empty() && part.front() != '.' && std::ranges::all_of(part, is_name_letter);
  };
  const auto parts = split(name, '/');
  return parts.size() <= 2 && std::ranges::all_of(parts, is_name_part);
}

struct Download {
  const std::string& file;
  const std::stop_token& stop;
  const ModelSource::Note& note;
  Clock::time_point next_note = Clock::now() + std::chrono::seconds(1);
};

bool poll_download(void* context, std::uint64_t done, std::uint64_t total) noexcept {
  auto& download = *static_cast<Download*>(context);
  if (download.note && total > 0 && Clock::now() >= download.next_note) {
    download.next_note = Clock::now() + std::chrono::seconds(5);
    download.note(
        fmt::format("Downloading {}: {} of {} MB", download.file, done / 1000000, total / 1000000));
  }
  return !download.stop.stop_requested();
}

}  // namespace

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
  if (fs::exists(name_) || !is_hub_name(name_)) {
    fail(ErrorCode::model,
         "{}: no such model folder. Give a folder, or a hub name of the form owner/model.", name_);
  }
  local_only_ = is_switched_on("HF_HUB_OFFLINE");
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
  revision_ = folder_.filename();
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

std::optional<fs::path> ModelSource::fetch(const std::string& file) {
  Download download{.file = file, .stop = stop_, .note = note_};
  const RmRoute online = is_switched_on("HF_HUB_DISABLE_XET") ? RM_WITHOUT_XET : RM_ANY_ROUTE;
  const auto call = [&](bool cache_only) {
    return call_bridge(rm_hub_fetch, borrowed(name_), borrowed(revision_), borrowed(file),
                       cache_only ? RM_CACHE_ONLY : online, poll_download, &download);
  };
  const BridgeReply reply = call(local_only_);
  throw_if_stopped(stop_);
  if (reply.status == RM_OK) return reply.bytes;
  if (reply.status == RM_NOT_FOUND || reply.status == RM_NOT_CACHED) return std::nullopt;
  if (const BridgeReply cached = call(true); cached.status == RM_OK) {
    if (note_) note_(fmt::format("The hub does not answer; using the cached copy of {}.", name_));
    local_only_ = true;
    return cached.bytes;
  }
  if (reply.status == RM_DENIED) {
    fail(ErrorCode::model,
         "{}: not a folder, and the hub refuses access to it. Check the name. For a private or "
         "gated model, set HF_TOKEN to a token that may read it.",
         name_);
  }
  fail(ErrorCode::system,
       "{}: cannot download {} ({}). Check the network, HF_ENDPOINT and the space in the cache.",
       name_, file, reply.bytes);
}

}  // namespace rollmark
