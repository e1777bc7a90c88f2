#pragma once

#include "rollmark/runner.h"

namespace rollmark {

/// `rollmark fit`.
FitSummary fit_head(const RunConfig& config, const RunObserver& observer,
                    const std::stop_token& stop);

}  // namespace rollmark
