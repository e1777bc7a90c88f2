#pragma once

#include "rollmark/runner.h"

namespace rollmark {

/// Does the work of `Runner::score`.
ScoreSummary score_rows(const RunConfig& config, const Runner::Output& output,
                        const std::stop_token& stop);

}  // namespace rollmark
