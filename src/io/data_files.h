#pragma once

#include <string>
#include <vector>

namespace rollmark {

/// The files that DATA names. A glob gives its matches in natural order (rank2 before rank10),
/// and a run folder its rollouts. Throws if one names nothing.
std::vector<std::string> find_data_files(const std::vector<std::string>& paths);

}  // namespace rollmark
