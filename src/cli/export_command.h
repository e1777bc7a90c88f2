#pragma once

#include <stop_token>

#include "rollmark/config.h"

namespace rollmark::cli {

/// Does `rollmark export`, and returns the exit status.
int export_command(const RunConfig& config, const std::stop_token& stop);

}  // namespace rollmark::cli
