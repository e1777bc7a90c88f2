#pragma once

#include <filesystem>

namespace rollmark {

/// Throws if a finished folder has fewer rollouts or labels than its summary counts.
void require_whole_run(const std::filesystem::path& folder);

}  // namespace rollmark
