#pragma once

#include "rollmark/runner.h"

namespace rollmark {

/// Does the work of `Runner::export_rollouts`.
ExportSummary write_export(const RunConfig& config, const std::stop_token& stop);

}  // namespace rollmark
