#pragma once

#include <stop_token>

#include "rollmark/config.h"

namespace rollmark::cli {

/// Returns the exit status.
int eval_command(const RunConfig& config, bool as_json, const std::stop_token& stop);

}  // namespace rollmark::cli
