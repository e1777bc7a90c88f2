#pragma once

#include <stop_token>

#include "rollmark/config.h"

namespace rollmark::cli {

/// Does `rollmark run`, prints the summary and returns the exit status.
int run_command(const RunConfig& config, const std::stop_token& stop);

int label_command(const RunConfig& config, const std::stop_token& stop);

int report_command(const std::vector<std::string>& folders, const std::string& out,
                   const std::stop_token& stop);
int compare_command(const std::vector<std::string>& folders, bool by_id, bool as_json,
                    const std::stop_token& stop);
int merge_command(const std::vector<std::string>& folders, const std::string& out,
                  const std::stop_token& stop);

}  // namespace rollmark::cli
