#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rollmark/config.h"

namespace rollmark {

/// The files that DATA names. A glob gives its matches in natural order (rank2 before rank10),
/// and a run folder its rollouts. Throws if one names nothing.
std::vector<std::string> find_data_files(const std::vector<std::string>& paths);

/// Where run.json is if the data is a run folder. It may not exist.
std::filesystem::path run_json_of(const DataOptions& data);

}  // namespace rollmark
