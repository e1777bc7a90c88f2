#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

namespace rollmark {

/// A model or a data set on the hub.
struct HubRepo {
  /// Takes `OWNER/NAME[@REVISION]`. Nothing if the text is no such name.
  static std::optional<HubRepo> named(std::string_view text, bool is_dataset = false);

  std::string name;
  bool is_dataset = false;
  /// A branch, a tag or a commit.
  std::string revision = "main";
};

/// Whether HF_HUB_OFFLINE is set.
bool is_hub_offline();

/// Brings a file into the cache unless it is there, and gives its path. Nothing if the repository
/// has no such file. Throws a `model` error if the hub refuses access.
std::optional<std::filesystem::path> fetch_hub_file(
    const HubRepo& repo, const std::string& file,
    const std::function<void(const std::string&)>& note, const std::stop_token& stop);

}  // namespace rollmark
