#pragma once

#include <stop_token>

#include "rollmark/config.h"

namespace rollmark::cli {

/// Does `rollmark serve` until it is stopped, and returns the exit status.
int serve_command(const RunConfig& config, const std::stop_token& stop);

}  // namespace rollmark::cli
