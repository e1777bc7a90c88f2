#pragma once

#include "rollmark/runner.h"

namespace rollmark {

/// Does the work of `compare`.
CompareSummary compare_runs(const std::string& a, const std::string& b, bool by_id,
                            const std::stop_token& stop);

}  // namespace rollmark
