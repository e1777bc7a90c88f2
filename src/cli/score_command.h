#pragma once

#include <stop_token>

#include "rollmark/config.h"

namespace rollmark::cli {

/// Does `rollmark score`, and returns the exit status.
int score_command(const RunConfig& config, const std::stop_token& stop);

}  // namespace rollmark::cli
