#pragma once

#include <stop_token>

#include "rollmark/config.h"

namespace rollmark::cli {

/// Each returns the exit status.
int eval_command(const RunConfig& config, bool as_json, const std::stop_token& stop);
int audit_command(const RunConfig& config, bool as_json, const std::stop_token& stop);

}  // namespace rollmark::cli
