#include "hub/hub_repo.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "hub/download.h"
#include "hub/hub_cache.h"
#include "hub/hub_file.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// Whether it is up to `most_names` plain names, with slashes between them.
bool is_hub_name(std::string_view name, std::size_t most_names) {
  const auto is_name_letter = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  const auto is_name_part = [&](std::string_view part) {
    return !part.empty() && part.front() != '.' && std::ranges::all_of(part, is_name_letter);
  };
  const auto parts = split(name, '/');
  return parts.size() <= most_names && std::ranges::all_of(parts, is_name_part);
}

auto progress_notes(const std::string& file, std::uint64_t total,
                    const std::function<void(const std::string&)>& note) {
  return [=, next_note = Clock::now() + std::chrono::seconds(1)](std::uint64_t done) mutable {
    if (!note || total == 0 || Clock::now() < next_note) return;
    next_note = Clock::now() + std::chrono::seconds(5);
    note(fmt::format("Downloading {}: {} of {} MB", file, done / 1000000, total / 1000000));
  };
}

/// Another process that holds the lock downloads under time limits of its own.
void provide_blob(const HubCache& cache, const std::string& etag, const Download& wanted,
                  const std::stop_token& stop) {
  const fs::path blob = cache.blob(etag);
  const auto is_there = [&] {
    return fs::exists(blob) && (!wanted.size || fs::file_size(blob) == *wanted.size);
  };
  while (!is_there()) {
    throw_if_stopped(stop);
    File lock = cache.lock_of(etag);
    if (!lock.try_lock()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    } else if (!is_there()) {
      replace_file(blob, [&](File& file) { download(wanted, file, stop); });
    }
  }
}

}  // namespace

std::optional<HubRepo> HubRepo::named(std::string_view text, bool is_dataset) {
  const std::size_t mark = text.find('@');
  HubRepo repo{std::string(text.substr(0, mark)), is_dataset};
  if (mark != std::string_view::npos) repo.revision = text.substr(mark + 1);
  if (!is_hub_name(repo.name, 2) || !is_hub_name(repo.revision, 8)) return std::nullopt;
  return repo;
}

bool is_hub_offline() {
  const std::string word = lowered(variable_or("HF_HUB_OFFLINE", ""));
  return word == "1" || word == "true" || word == "yes" || word == "on";
}

std::optional<fs::path> fetch_hub_file(const HubRepo& repo, const std::string& file,
                                       const std::function<void(const std::string&)>& note,
                                       const std::stop_token& stop) {
  const HubCache cache(repo);
  const HubFile remote((repo.is_dataset ? "datasets/" : "") + repo.name, file, stop);
  const HubFile::Listing listing = remote.look_up(repo.revision);
  if (listing.status == HubFile::Status::denied) {
    fail(ErrorCode::model,
         "{}: not a folder, and the hub refuses access to it. Check the name. For a private or "
         "gated {}, set HF_TOKEN to a token that may read it.",
         repo.name, repo.is_dataset ? "data set" : "model");
  }
  if (listing.status == HubFile::Status::absent) {
    if (!listing.commit.empty()) cache.note_absence(listing.commit, file);
    return std::nullopt;
  }
  const Download wanted{.request = remote.request_for(listing.commit),
                        .size = listing.size,
                        .on_progress = progress_notes(file, listing.size.value_or(0), note)};
  provide_blob(cache, listing.etag, wanted, stop);
  fs::path path = cache.link(listing.commit, file, listing.etag);
  cache.note_commit(repo.revision, listing.commit);
  return path;
}

}  // namespace rollmark
