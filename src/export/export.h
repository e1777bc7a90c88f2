#pragma once

#include "rollmark/runner.h"

namespace rollmark {

/// Does the work of `Runner::export_rollouts`.
ExportSummary write_export(const RunConfig& config, const std::stop_token& stop);

/// A sentence with a space after it, or nothing.
std::string left_out_text(const std::map<std::string, std::int64_t>& left_out);

}  // namespace rollmark
