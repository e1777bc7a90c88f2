#pragma once

#include "hub/dataset_layout.h"
#include "hub/hub_repo.h"

namespace rollmark {

inline constexpr std::string_view hub_data_prefix = "hf:";

/// One split of a data set on the hub. All its files come from one commit.
class HubDataset {
 public:
  using Note = std::function<void(const std::string&)>;

  /// Takes `hf:OWNER/NAME[@REVISION][:CONFIG][:SPLIT]`. It downloads no data yet.
  HubDataset(std::string spec, Note note, std::stop_token stop);

  std::size_t files() const { return part_.files.size(); }
  /// The path of a file in the cache, after any download.
  std::filesystem::path fetch(std::size_t file) const;

 private:
  Json read_info() const;
  Json ask_for_info() const;

  std::string spec_;
  Note note_;
  std::stop_token stop_;
  HubRepo repo_;
  DatasetPart part_;
};

}  // namespace rollmark
