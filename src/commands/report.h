#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "rollmark/tokenizer.h"

namespace rollmark {

/// Does the work of `rollmark report`, and returns the page's path. It locks no folder, so the runs
/// may be under way.
std::filesystem::path report_runs(const std::vector<std::string>& folders, const std::string& out,
                                  const std::stop_token& stop);

/// Writes a folder's own report.html, with the tokenizer that made its rollouts.
void report_run(const std::filesystem::path& folder, const std::optional<Tokenizer>& tokenizer,
                const std::stop_token& stop);

}  // namespace rollmark
