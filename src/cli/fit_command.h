#pragma once

#include <stop_token>

#include "rollmark/config.h"

namespace rollmark::cli {

/// Returns the exit status.
int fit_command(const RunConfig& config, const std::stop_token& stop);

}  // namespace rollmark::cli
